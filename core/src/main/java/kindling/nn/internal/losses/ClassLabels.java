package kindling.nn.internal.losses;

import java.io.Serializable;
import java.util.Arrays;
import java.util.function.BinaryOperator;
import kindling.DType;
import kindling.ShapeException;
import kindling.nn.internal.BadLabel;
import kindling.tensor.Tensor;

/** The class weights and the ignored label of a loss whose labels are class numbers. */
public final class ClassLabels implements Serializable {
  private static final long serialVersionUID = 1;

  public static final ClassLabels DEFAULTS = new ClassLabels(new double[0], -100);

  /** Empty where the classes weigh the same. */
  private final double[] weights;

  private final long ignored;

  private ClassLabels(double[] weights, long ignored) {
    this.weights = weights;
    this.ignored = ignored;
  }

  public ClassLabels weighted(String loss, double[] weights) {
    return new ClassLabels(Targets.requireWeights(loss + ": the class weights", weights), ignored);
  }

  public ClassLabels ignoring(long label) {
    return new ClassLabels(weights, label);
  }

  public boolean isWeighted() {
    return weights.length > 0;
  }

  public long ignored() {
    return ignored;
  }

  /**
   * Each example's sum over its labels that count. The formula gets scores {@code [n, classes]} and
   * I64 labels {@code [n]} that are in range, and gives the n losses.
   */
  public Tensor sum(String loss, Tensor output, Tensor target, BinaryOperator<Tensor> formula) {
    Targets.requireFloating(loss, output);
    long[] positions = Arrays.copyOf(output.shape(), Math.max(0, output.dim() - 1));
    Tensor given = target.dim() == output.dim() ? Targets.withoutUnitAxis(target) : target;
    if (output.dim() < 2 || !given.layout().hasShape(positions) || output.size(-1) == 0) {
      boolean soft = output.dim() > 1 && target.layout().hasShape(output.shape());
      throw Targets.mismatch(
          loss,
          output,
          target,
          "logits [rows, classes] need one label for each row"
              + (soft
                  ? "; for labels that are probabilities, use crossEntropy().softLabels(true)"
                  : ""));
    }
    requireWeightForEach(loss, output.size(-1));
    Tensor labels = widened(given.flatten().to(output.device()));
    Tensor counted = labels.ne(ignored);
    Tensor losses = formula.apply(output.flatten(0, -2), indices(labels, counted, output.size(-1)));
    return Targets.sumOfEachRow(losses.where(counted, 0).reshape(positions));
  }

  public void requireWeightForEach(String loss, long classes) {
    if (weights.length > 0 && weights.length != classes) {
      throw new ShapeException(
          loss
              + ": there are "
              + weights.length
              + " class weights, and the output has "
              + classes
              + " classes");
    }
  }

  /** Each example's part of the denominator: the weights of its labels that count. */
  public Tensor denominators(Tensor target) {
    Tensor labels = widened(target.flatten());
    Tensor counted = labels.ne(ignored);
    Tensor each = counted.to(DType.F64);
    if (weights.length > 0) {
      each = byLabel(each, indices(labels, counted, weights.length));
    }
    return Targets.sumOfEachRow(each.reshape(target.shape()));
  }

  /** Values {@code [n]}, each times the weight of its label. */
  public Tensor byLabel(Tensor values, Tensor indices) {
    return weights.length == 0 ? values : values.mul(table(values).indexSelect(0, indices));
  }

  /** Values {@code [..., classes]}, each times the weight of its class. */
  public Tensor byClass(Tensor values) {
    return weights.length == 0 ? values : values.mul(table(values));
  }

  public void check(double label, long classes) {
    if (label != (double) ignored
        && !(label == Math.rint(label) && label >= 0 && label < (double) classes)) {
      throw BadLabel.notAClass(label, classes);
    }
  }

  private Tensor table(Tensor like) {
    return Tensor.on(like.device(), like.dtype()).of(weights);
  }

  /** A narrow dtype would round the ignored label, or wrap it onto a real class. */
  private static Tensor widened(Tensor labels) {
    return labels.detach().to(labels.dtype().isFloatingPoint() ? DType.F64 : DType.I64);
  }

  private static Tensor indices(Tensor labels, Tensor counted, long classes) {
    return Targets.indices(
        labels.where(counted, 0), classes, label -> BadLabel.notAClass(label.real(), classes));
  }

  @Override
  public String toString() {
    return "class weights "
        + (weights.length == 0 ? "equal" : Arrays.toString(weights))
        + ", ignore index "
        + ignored;
  }
}
