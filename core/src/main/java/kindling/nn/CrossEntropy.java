package kindling.nn;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import com.google.errorprone.annotations.CheckReturnValue;
import kindling.KindlingException;
import kindling.backend.Strided;
import kindling.nn.internal.losses.ClassLabels;
import kindling.nn.internal.losses.Targets;
import kindling.tensor.Autograd;
import kindling.tensor.Tensor;

/** Cross-entropy from logits; see {@link Loss#crossEntropy}. */
public final class CrossEntropy implements Loss {
  private static final long serialVersionUID = 1;
  private static final String NAME = "crossEntropy";

  private final ClassLabels labels;
  private final double smoothing;
  private final boolean soft;

  CrossEntropy(ClassLabels labels, double smoothing, boolean soft) {
    if (!(smoothing >= 0 && smoothing <= 1)) {
      throw new KindlingException(NAME + ": label smoothing must be from 0 to 1, not " + smoothing);
    }
    if (soft && labels.ignored() != ClassLabels.DEFAULTS.ignored()) {
      throw new KindlingException(
          NAME + ": soft labels have no index to ignore; give such rows an example weight of zero");
    }
    this.labels = labels;
    this.smoothing = smoothing;
    this.soft = soft;
  }

  /**
   * One weight for each class. The mean divides by the sum of the labels' weights, as in PyTorch.
   */
  @CheckReturnValue
  public CrossEntropy classWeights(double... weights) {
    return new CrossEntropy(labels.weighted(NAME, weights), smoothing, soft);
  }

  /** The label that adds nothing to the loss, its gradient or the denominator, such as padding. */
  @CheckReturnValue
  public CrossEntropy ignoreIndex(long label) {
    return new CrossEntropy(labels.ignoring(label), smoothing, soft);
  }

  /** The label that is ignored: -100, unless set. */
  public long ignoreIndex() {
    return labels.ignored();
  }

  /** The share of each label that goes to all classes alike. */
  @CheckReturnValue
  public CrossEntropy labelSmoothing(double share) {
    return new CrossEntropy(labels, share, soft);
  }

  /**
   * Whether the target has the output's shape, and holds each class's probability. An example's
   * loss is then the mean over its positions, and class weights stay out of the denominator.
   */
  @CheckReturnValue
  public CrossEntropy softLabels(boolean soft) {
    return new CrossEntropy(labels, smoothing, soft);
  }

  public boolean softLabels() {
    return soft;
  }

  boolean isPlain() {
    return !soft && smoothing == 0 && !labels.isWeighted();
  }

  @Override
  public Tensor perExample(Tensor output, Tensor target) {
    return soft
        ? againstProbabilities(output, target)
        : labels.sum(NAME, output, target, this::againstClasses);
  }

  private Tensor againstClasses(Tensor logits, Tensor indices) {
    Tensor plain = labels.byLabel(rows(logits, indices), indices);
    if (smoothing == 0) {
      return plain;
    }
    return plain
        .mul(1 - smoothing)
        .sub(labels.byClass(logits.logSoftmax(1)).mean(1).mul(smoothing));
  }

  private Tensor againstProbabilities(Tensor output, Tensor target) {
    if (output.dim() < 2 || !target.layout().hasShape(output.shape())) {
      throw Targets.mismatch(
          NAME, output, target, "logits [rows, classes] need soft labels of the same shape");
    }
    long classes = output.size(-1);
    labels.requireWeightForEach(NAME, classes);
    return Targets.compare(
        NAME,
        output,
        target,
        (logits, given) -> {
          Tensor shares =
              Targets.probabilities(NAME, given)
                  .affine(1 - smoothing, smoothing / (double) classes);
          return Targets.meanOfEachRow(
              labels.byClass(shares).mul(logits.logSoftmax(-1)).sum(-1).neg());
        });
  }

  @Override
  public Tensor weights(Tensor target) {
    return soft ? Loss.super.weights(target) : labels.denominators(target);
  }

  @Override
  public void checkLabel(double label, Tensor output) {
    if (soft) {
      Targets.requireProbability(NAME, label);
    } else {
      labels.check(label, output.size(-1));
    }
  }

  /** The loss of each row of logits, against I64 labels that are in range. */
  static Tensor rows(Tensor logits, Tensor labels) {
    Strided x = TENSORS.data(logits);
    Strided losses = x.backend().allocate(x.dtype(), labels.shape());
    Strided slopes =
        TENSORS.isRecorded(logits) ? x.backend().allocate(x.dtype(), logits.shape()) : null;
    if (!x.backend().fused().crossEntropy(x, TENSORS.data(labels), losses, slopes)) {
      return composed(logits, labels);
    }
    if (slopes == null) {
      return TENSORS.tensor(losses);
    }
    // The kernel's gradient has no autograd history, so a second derivative computes it again from
    // tensor operations.
    return TENSORS.record(
        "crossEntropy",
        TENSORS.tensor(losses),
        logits,
        grad ->
            grad.unsqueeze(1)
                .mul(Autograd.isGradEnabled() ? slopes(logits, labels) : TENSORS.tensor(slopes)),
        logits,
        labels);
  }

  static Tensor composed(Tensor logits, Tensor labels) {
    return logits.logSoftmax(1).gather(1, labels.unsqueeze(1)).squeeze(1).neg();
  }

  private static Tensor slopes(Tensor logits, Tensor labels) {
    Tensor minusOne = Tensor.on(logits.device(), logits.dtype()).scalar(-1);
    return logits.softmax(1).scatterAdd(1, labels.unsqueeze(1), minusOne.expand(labels.size(0), 1));
  }

  @Override
  public String toString() {
    return NAME + "(" + labels + ", label smoothing " + smoothing + ", soft labels " + soft + ")";
  }
}
