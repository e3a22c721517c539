package kindling.nn;

import java.io.Serializable;
import kindling.DType;
import kindling.nn.internal.losses.BatchMean;
import kindling.nn.internal.losses.BinaryCrossEntropy;
import kindling.nn.internal.losses.ClassLabels;
import kindling.nn.internal.losses.Distance;
import kindling.nn.internal.losses.NextToken;
import kindling.tensor.Tensor;

/**
 * How wrong an output is. A batch's loss is the sum of its examples' losses over the sum of their
 * {@link #weights}, so shards can be added before the one division. A lambda will do for a loss of
 * one's own. The {@code toString} of a built-in loss gives every setting.
 */
@FunctionalInterface
public interface Loss extends Serializable {
  /**
   * Each example's loss, as a tensor {@code [rows]}. Where the data has no label, the target is a
   * tensor {@code [rows, 0]}.
   */
  Tensor perExample(Tensor output, Tensor target);

  /**
   * Throws if a label does not suit outputs like this one. A fit's first step calls it with the
   * most extreme labels of all its rows, so that a bad one is found then and not hours later.
   */
  default void checkLabel(double label, Tensor output) {}

  /**
   * What each example adds to the denominator, as a tensor {@code [rows]}: one, unless overridden.
   */
  default Tensor weights(Tensor target) {
    return Tensor.on(target.device(), DType.F64).ones(target.size(0));
  }

  /**
   * Whether an example's loss depends on the other rows that it is given with. A fit then keeps its
   * shards the same size on any cluster.
   */
  default boolean couplesRows() {
    return false;
  }

  /** The loss of a whole batch, as a scalar with a gradient. It is NaN where nothing has weight. */
  default Tensor mean(Tensor output, Tensor target) {
    return BatchMean.of(this, output, target, null);
  }

  /**
   * The same with a weight of at least zero for each row, which multiplies both its loss and its
   * part of the denominator: a weight of two counts the row twice.
   */
  default Tensor mean(Tensor output, Tensor target, Tensor exampleWeights) {
    return BatchMean.of(this, output, target, exampleWeights);
  }

  /**
   * The mean squared difference. The target has the output's shape, or lacks a last size of one.
   */
  static Loss mse() {
    return Distance.SQUARED;
  }

  /** The mean absolute difference, with shapes as for {@link #mse}. */
  static Loss l1() {
    return Distance.ABSOLUTE;
  }

  /**
   * Half the squared difference up to a delta, at first one, and a straight line beyond, with
   * shapes as for {@link #mse}.
   */
  static Huber huber() {
    return new Huber(1);
  }

  /**
   * For logits with the classes on the last dimension, and whole-number labels from zero in any
   * dtype. A label of -100 is ignored. Where an example has several labels, its loss is their sum
   * and its weight their count, so the mean is over all labels that count.
   */
  static CrossEntropy crossEntropy() {
    return new CrossEntropy(ClassLabels.DEFAULTS, 0, false);
  }

  /**
   * For a language model, whose output is logits {@code [rows, steps, vocabulary]}: each step must
   * predict the next id of the features. A fit needs no labels, and ignores the last step and the
   * padding. The mean is over all predicted tokens, so its exponential is the perplexity. Outside a
   * fit, and for a head, the target is the ids themselves, with -100 for padding.
   */
  static Loss nextToken() {
    return new NextToken();
  }

  /** The negative log-likelihood: {@link #crossEntropy} for outputs that are log-probabilities. */
  static NegativeLogLikelihood nll() {
    return new NegativeLogLikelihood(ClassLabels.DEFAULTS);
  }

  /**
   * For outputs that are probabilities, and labels from 0 to 1, with shapes as for {@link #mse}.
   * Logarithms stop at -100. {@link #binaryCrossEntropyWithLogits} is the more exact.
   */
  static Loss binaryCrossEntropy() {
    return new BinaryCrossEntropy();
  }

  /** For outputs that are logits, and labels from 0 to 1, with shapes as for {@link #mse}. */
  static BinaryCrossEntropyWithLogits binaryCrossEntropyWithLogits() {
    return new BinaryCrossEntropyWithLogits(new double[] {1});
  }

  /**
   * The Kullback-Leibler divergence, for outputs that are log-probabilities and targets that are
   * probabilities. An example's loss is the sum over its values: PyTorch's {@code batchmean}.
   */
  static KlDivergence klDivergence() {
    return new KlDivergence(false);
  }

  /**
   * For two towers, whose embeddings lie side by side in the output {@code [rows, 2 * width]}: each
   * row's first embedding must pick its own second one from among all rows'. Labels are optional,
   * and are the ids of the second embeddings: another row with the same id is not a negative.
   * Labels that are all 1 are clicks, and count as none.
   */
  static InBatchSoftmax inBatchSoftmax() {
    return new InBatchSoftmax(1, false, false);
  }
}
