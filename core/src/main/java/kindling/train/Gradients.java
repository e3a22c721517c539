package kindling.train;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiFunction;
import kindling.Device;
import kindling.KindlingException;
import kindling.ShapeException;
import kindling.nn.internal.Plan;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;
import kindling.tensor.TensorFactory;
import kindling.train.internal.Descent;
import kindling.train.internal.LossTerms;
import kindling.train.internal.LossTotals;
import kindling.train.internal.StepSums;
import kindling.train.internal.Sums;

/** The gradients of one step's mean loss, before any clipping. Frozen parameters have none. */
public final class Gradients {
  private final Map<String, Tensor> tensors;
  private final Map<String, SparseRows> tables;

  /** What the step adds to each running statistic, times its rows. */
  private final Map<String, Tensor> statistics;

  private final long rows;
  private final LossTerms terms;
  private final LossTotals totals;

  private Gradients(
      Map<String, Tensor> tensors,
      Map<String, SparseRows> tables,
      Map<String, Tensor> statistics,
      long rows,
      LossTerms terms,
      LossTotals totals) {
    this.tensors = tensors;
    this.tables = tables;
    this.statistics = statistics;
    this.rows = rows;
    this.terms = terms;
    this.totals = totals;
  }

  static Gradients of(Plan plan, StepSums step) {
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    Map<String, Tensor> statistics = new LinkedHashMap<>();
    for (int i = 0; i < plan.slots().size(); i++) {
      Plan.Slot slot = plan.slots().get(i);
      if (!slot.frozen() && !slot.sparse()) {
        (slot.statistic() ? statistics : tensors)
            .put(slot.name(), step.sums().slot(i).mul(slot.statistic() ? 1 : step.scale()).keep());
      }
    }
    Map<String, SparseRows> tables = new LinkedHashMap<>();
    step.sums()
        .rows()
        .forEach(
            (slot, own) ->
                tables.put(
                    plan.slots().get(slot).name(), own.map(sum -> sum.mul(step.scale()).keep())));
    return new Gradients(tensors, tables, statistics, step.rows(), step.terms(), step.totals());
  }

  /** Copies, since a step uses up its sums. */
  StepSums toSums(Plan plan, Device device) {
    List<Tensor> sums = new ArrayList<>();
    Map<Integer, SparseRows> sparse = new TreeMap<>();
    TensorFactory factory = Tensor.on(device, plan.dtype());
    for (Plan.Slot slot : plan.slots()) {
      Tensor tensor = (slot.statistic() ? statistics : tensors).get(slot.name());
      SparseRows table = tables.get(slot.name());
      if (table != null && slot.sparse() && !slot.frozen()) {
        sparse.put(sums.size(), table.map(values -> values.to(device).to(plan.dtype())));
      }
      if (slot.frozen() || slot.sparse()) {
        sums.add(factory.zeros(0));
      } else if (tensor == null || !tensor.layout().hasShape(slot.sizes())) {
        throw new ShapeException(
            "apply: \""
                + slot.name()
                + "\" is "
                + slot.shape()
                + ", and its gradient is "
                + (tensor == null ? "missing" : Arrays.toString(tensor.shape())));
      } else {
        sums.add(tensor.detach().to(device).to(plan.dtype()).copy());
      }
    }
    // The place of the totals, which have been read already.
    sums.add(factory.zeros(0));
    return new StepSums(
        new Sums(sums, sparse), rows, terms, totals, totals.hasWeight() ? 1 : 0, List.of());
  }

  /** The mean loss. */
  public double loss() {
    return terms.mean(totals);
  }

  public long examples() {
    return rows;
  }

  /** The gradient of a parameter, such as {@code 0.weight}. */
  public Tensor get(String name) {
    Tensor gradient = tensors.get(name);
    if (gradient == null) {
      throw new KindlingException(
          tables.containsKey(name)
              ? "\"" + name + "\" is a sparse table; its gradient is in sparse()"
              : "there is no gradient for \"" + name + "\"; there are " + tensors.keySet());
    }
    return gradient;
  }

  /** The gradients of the sparse tables that the step looked up, by name. */
  public Map<String, SparseRows> sparse() {
    return Collections.unmodifiableMap(tables);
  }

  /** The gradients of all but the sparse tables. */
  public Map<String, Tensor> asMap() {
    return Collections.unmodifiableMap(tensors);
  }

  /** The Euclidean norm of all the gradients together. */
  public double norm() {
    return Descent.norm(Descent.norm(tensors.values()), tables.values());
  }

  /**
   * Other gradients for the same step: what the function makes of each name and gradient. Of a
   * sparse table it gets the rows that were looked up.
   */
  @CheckReturnValue
  public Gradients map(BiFunction<String, Tensor, Tensor> function) {
    Map<String, Tensor> mapped = new LinkedHashMap<>(tensors);
    mapped.replaceAll(function);
    Map<String, SparseRows> sparse = new LinkedHashMap<>(tables);
    sparse.replaceAll((name, own) -> own.map(values -> function.apply(name, values)));
    return new Gradients(mapped, sparse, statistics, rows, terms, totals);
  }

  @Override
  public String toString() {
    return "gradients of " + tensors.keySet() + " on " + rows + " rows, loss " + (float) loss();
  }
}
