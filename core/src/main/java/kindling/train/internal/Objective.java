package kindling.train.internal;

import static kindling.nn.internal.layers.LayerAccess.LAYERS;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import kindling.DType;
import kindling.DataException;
import kindling.Device;
import kindling.Layout;
import kindling.ShapeException;
import kindling.backend.Scope;
import kindling.nn.CrossEntropy;
import kindling.nn.InBatchSoftmax;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.internal.BadLabel;
import kindling.nn.internal.Names;
import kindling.nn.internal.Plan;
import kindling.nn.internal.losses.NextToken;
import kindling.nn.internal.losses.SummedCrossEntropy;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;
import org.jspecify.annotations.Nullable;

/**
 * A network and its loss on a batch, with errors that name the user's columns.
 *
 * @param columns what the user calls an input, where that is not its name
 */
public record Objective(Plan plan, LossTerms terms, Map<String, String> columns)
    implements Serializable {
  public Objective {
    terms.requireOutputs(plan);
  }

  /**
   * One term on the rows that have its label: the summed loss and the summed weight, as scalars,
   * with all that they were made from.
   *
   * @param totals both scalars in F64, if a kernel gave them so
   */
  record Part(
      Tensor output,
      Tensor target,
      @Nullable Tensor exampleWeights,
      Tensor loss,
      Tensor weight,
      @Nullable Tensor totals) {}

  /** {@code parts} has one for each term, which is empty where no row has the term's label. */
  record Value(Plan.Result result, List<Optional<Part>> parts) {
    /** The {@link LossTotals} in one F64 tensor, with no wait for the device. */
    Tensor totals() {
      Tensor ready = parts.size() == 1 ? parts.get(0).map(Part::totals).orElse(null) : null;
      if (ready != null) {
        return ready;
      }
      Tensor totals =
          TensorAccess.TENSORS.tensor(
              TensorAccess.TENSORS
                  .data(result.output())
                  .backend()
                  .allocate(DType.F64, new long[] {LossTotals.size(parts.size())}));
      long at = 0;
      for (Optional<Part> part : parts) {
        if (part.isPresent()) {
          totals.select(0, at).copyInPlace(part.get().loss().detach().to(totals.device()));
          totals.select(0, at + 1).copyInPlace(part.get().weight().detach().to(totals.device()));
        } else {
          totals.narrow(0, at, 2).copyInPlace(Tensor.on(totals.device(), DType.F64).zeros(2));
        }
        at += 2;
      }
      return totals;
    }

    /** The sum of the parts' losses times their factors; null if there is no part. */
    @Nullable Tensor loss(List<Double> factors) {
      Tensor sum = null;
      for (int i = 0; i < parts.size(); i++) {
        if (parts.get(i).isPresent()) {
          Tensor own = parts.get(i).orElseThrow().loss();
          double factor = factors.get(i);
          Tensor scaled = factor == 1 ? own : own.mul(factor);
          sum = sum == null ? scaled : sum.add(scaled);
        }
      }
      return sum;
    }
  }

  /**
   * The losses also check {@code otherLabels}, by the name of each label, as if they were in the
   * batch.
   */
  Value at(
      List<Tensor> values,
      NamedTensors rows,
      Plan.Mode mode,
      Map<String, List<Double>> otherLabels) {
    NamedTensors batch = PaddedBatches.trimmed(plan, terms, rows);
    Plan.Result result = forward(values, batch, mode);
    List<Optional<Part>> parts = new ArrayList<>();
    for (LossTerm term : terms.list()) {
      try {
        parts.add(
            part(
                term,
                output(result, term),
                batch,
                otherLabels.getOrDefault(term.label(), List.of())));
      } catch (DataException e) {
        throw e.getCause() instanceof BadLabel label ? label.inColumn(targetColumn(term)) : e;
      }
    }
    return new Value(result, parts);
  }

  private Tensor output(Plan.Result result, LossTerm term) {
    return term.isHead()
        ? Objects.requireNonNull(result.outputs().get(term.head()))
        : result.output();
  }

  /** Whether any term has a gradient, or could have one in rows that have its label. */
  boolean hasGradient(Value value) {
    for (int i = 0; i < terms.size(); i++) {
      Tensor last =
          value.parts().get(i).map(Part::loss).orElse(output(value.result(), terms.list().get(i)));
      if (last.requiresGrad()) {
        return true;
      }
    }
    return false;
  }

  private Optional<Part> part(
      LossTerm term, Tensor whole, NamedTensors batch, List<Double> otherLabels) {
    ItemIds.check(term.loss(), otherLabels, term.column(columns));
    if (term.isHead() && (whole.dim() == 0 || whole.size(0) != batch.rows())) {
      throw new ShapeException(
          term
              + ": the output is "
              + Arrays.toString(whole.shape())
              + " for "
              + batch.rows()
              + " rows; the first dimension must count the rows");
    }
    PresentRows present = PresentRows.of(batch.asMap(), term.label());
    if (present.isEmpty()) {
      otherLabels.forEach(label -> term.loss().checkLabel(label, whole));
      return Optional.empty();
    }
    Device device = whole.device();
    Tensor output = present.select(whole);
    Tensor target =
        term.predictsFeatures()
            ? PaddedBatches.ownIds(plan, batch, device)
            : present.select(target(term, batch.asMap(), batch.rows(), device));
    Optional<Part> fused =
        device.isCuda() && !batch.has(NamedTensors.EXAMPLE_WEIGHT)
            ? fused(term.loss(), output, target)
            : Optional.empty();
    if (fused.isPresent()) {
      otherLabels.forEach(label -> term.loss().checkLabel(label, output));
      return fused;
    }
    Tensor losses = losses(term, output, target, otherLabels);
    Tensor weights = checked("weights", term.loss().weights(target), target.size(0));
    Tensor labels = term.loss() instanceof NextToken ? NextToken.labels(target) : target;
    if (!batch.has(NamedTensors.EXAMPLE_WEIGHT)) {
      return Optional.of(new Part(output, labels, null, losses.sum(), weights.sum(), null));
    }
    Tensor own = present.select(rounded(batch.get(NamedTensors.EXAMPLE_WEIGHT), device));
    Tensor wide = own.to(DType.F64);
    return Optional.of(
        new Part(
            output, labels, wide, losses.mul(own).sum(), weights.to(device).mul(wide).sum(), null));
  }

  /** The usual losses of classes take one launch on a GPU, in place of a dozen. */
  private static Optional<Part> fused(Loss loss, Tensor output, Tensor target) {
    boolean next =
        loss instanceof NextToken && output.dim() == 3 && target.dim() == 2 && target.size(1) > 0;
    if (!next && !(loss instanceof CrossEntropy classes && LAYERS.isPlain(classes))) {
      return Optional.empty();
    }
    Tensor labels = next ? NextToken.labels(target) : target;
    long ignored = loss instanceof CrossEntropy classes ? classes.ignoreIndex() : NextToken.PADDING;
    return Optional.ofNullable(SummedCrossEntropy.of(output, labels, ignored))
        .map(
            sum ->
                new Part(
                    output, labels, null, sum.loss(), sum.totals().select(0, 1), sum.totals()));
  }

  private static Tensor target(LossTerm term, Map<String, Tensor> batch, long rows, Device device) {
    Tensor labels = batch.get(term.label());
    return labels != null ? labels.to(device) : Tensor.on(device, DType.F32).zeros(rows, 0);
  }

  /**
   * In the network's dtype, in which Spark stores example weights, so that both give the same bits.
   */
  private Tensor rounded(Tensor exampleWeights, Device device) {
    return exampleWeights(exampleWeights, column(NamedTensors.EXAMPLE_WEIGHT))
        .to(device)
        .to(plan.dtype());
  }

  /**
   * What some rows add to each term's denominator. It is computed on the CPU, and needs none of the
   * inputs. For labels that a loss refuses it is NaN: the step then fails on them with a better
   * message.
   */
  public double[] denominators(Map<String, Tensor> labels, long rows) {
    try (Scope ignored = Scope.open()) {
      return terms.list().stream().mapToDouble(term -> denominator(term, labels, rows)).toArray();
    }
  }

  private double denominator(LossTerm term, Map<String, Tensor> labels, long rows) {
    PresentRows present = PresentRows.of(labels, term.label());
    if (present.isEmpty()) {
      return 0;
    }
    try {
      Tensor weights =
          term.loss().weights(present.select(target(term, labels, rows, Device.CPU))).to(DType.F64);
      Tensor own = labels.get(NamedTensors.EXAMPLE_WEIGHT);
      return (own == null
              ? weights
              : weights.mul(present.select(rounded(own, Device.CPU)).to(DType.F64)))
          .sum()
          .item();
    } catch (RuntimeException e) {
      return Double.NaN;
    }
  }

  /**
   * Adds denominators, which every trainer does in the order of the shards and then of the batches.
   */
  public static double[] add(double[] earlier, double[] later) {
    double[] sum = new double[earlier.length];
    Arrays.setAll(sum, i -> earlier[i] + later[i]);
    return sum;
  }

  /** Checks the item ids of rows that are not part of a fit, whose first step would check them. */
  public void checkItemIds(Function<String, List<Double>> extremesOfLabel) {
    for (LossTerm term : terms.list()) {
      if (term.loss() instanceof InBatchSoftmax) {
        ItemIds.check(term.loss(), extremesOfLabel.apply(term.label()), term.column(columns));
      }
    }
  }

  /** One for each row, as a tensor {@code [rows]}. */
  public static Tensor exampleWeights(Tensor given, String column) {
    if (given.numel() != given.size(0)) {
      throw new ShapeException(
          "column \""
              + column
              + "\" must have one weight in each row, and it is "
              + Arrays.toString(given.shape()));
    }
    return given.flatten();
  }

  public static String negativeWeight(String column, double value) {
    return "column \"" + column + "\" holds " + value + ", and a weight must be at least zero";
  }

  private Plan.Result forward(List<Tensor> values, NamedTensors batch, Plan.Mode mode) {
    try {
      return mode.training()
          ? plan.forward(values, batch, mode)
          : new Plan.Result(
              plan.score(
                  values,
                  batch,
                  mode.firstLane(),
                  terms.list().stream().map(term -> term.output(plan)).toList()),
              Map.of());
    } catch (ShapeException e) {
      String inputs =
          batch.names().stream()
              .filter(Names::isInput)
              .map(name -> describe(column(name), batch.get(name)))
              .collect(Collectors.joining(", "));
      throw new ShapeException(inputs + "; " + e.getMessage(), e);
    }
  }

  private Tensor losses(LossTerm term, Tensor output, Tensor target, List<Double> otherLabels) {
    Tensor losses;
    try {
      losses = term.loss().perExample(output, target);
      otherLabels.forEach(label -> term.loss().checkLabel(label, output));
    } catch (ShapeException e) {
      throw new ShapeException(describe(targetColumn(term), target) + "; " + e.getMessage(), e);
    }
    return checked("perExample", losses, target.size(0));
  }

  private static Tensor checked(String method, Tensor result, long rows) {
    if (!result.layout().hasShape(rows)) {
      throw new ShapeException(
          "a loss's "
              + method
              + " must give one value for each of the "
              + rows
              + " rows, not "
              + Arrays.toString(result.shape()));
    }
    return result;
  }

  private static String describe(String column, Tensor rows) {
    long[] row = Arrays.copyOfRange(rows.shape(), 1, rows.dim());
    long count = Layout.of(row).count();
    return "column \""
        + column
        + "\" has "
        + (row.length > 1 ? Arrays.toString(row) : count)
        + (count == 1 ? " value" : " values")
        + " in each row";
  }

  private String targetColumn(LossTerm term) {
    return term.predictsFeatures() ? column(NamedTensors.FEATURES) : term.column(columns);
  }

  private String column(String input) {
    return columns.getOrDefault(input, input);
  }

  /** All of some rows but their inputs, on the CPU. */
  public static Map<String, Tensor> labelsOf(NamedTensors data) {
    Map<String, Tensor> labels = new HashMap<>(data.asMap());
    labels.keySet().removeIf(Names::isInput);
    labels.replaceAll((name, tensor) -> tensor.detach().to(Device.CPU));
    return labels;
  }
}
