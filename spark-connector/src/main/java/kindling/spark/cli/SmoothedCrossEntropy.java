package kindling.spark.cli;

import kindling.nn.Loss;
import kindling.tensor.Tensor;

/** Cross-entropy against a label that gives a share of its weight to all classes alike. */
record SmoothedCrossEntropy(double share) implements Loss {
  @Override
  public Tensor perExample(Tensor logits, Tensor labels) {
    Tensor plain = Loss.crossEntropy().perExample(logits, labels);
    return share == 0 ? plain : plain.mul(1 - share).sub(logits.logSoftmax(1).mean(1).mul(share));
  }
}
