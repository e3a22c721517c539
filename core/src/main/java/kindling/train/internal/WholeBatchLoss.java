package kindling.train.internal;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Device;
import kindling.backend.Scope;
import kindling.nn.InBatchSoftmax;
import kindling.nn.Loss;
import kindling.nn.internal.SparseTables;
import kindling.nn.internal.losses.Targets;
import kindling.tensor.Autograd;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;
import kindling.tensor.TensorFactory;

/**
 * Gives {@link InBatchSoftmax} the negatives of a whole batch, whatever its shards (Gao and others,
 * 2021). Each shard first gives its outputs. The loss and its gradient by those outputs are
 * computed in one place. Then each shard computes its outputs again, and goes backward from its
 * rows of that gradient. So no shard waits for another.
 *
 * <p>Both ways the rows travel as those of a sparse table, with the lanes as their ids.
 */
public final class WholeBatchLoss {
  private WholeBatchLoss() {}

  public static boolean concerns(LossTerms terms) {
    return terms.list().stream().anyMatch(term -> term.loss() instanceof InBatchSoftmax);
  }

  /** The number of a term's table, among those that are not the network's. */
  private static int table(int term) {
    return -1 - term;
  }

  /** The terms that have negatives, and rows with their label in this shard. */
  private static int[] terms(Objective objective, Objective.Value value) {
    return IntStream.range(0, objective.terms().size())
        .filter(
            term ->
                objective.terms().list().get(term).loss() instanceof InBatchSoftmax
                    && value.parts().get(term).isPresent())
        .toArray();
  }

  private static long[] lanes(long firstLane, Tensor rows) {
    return LongStream.range(firstLane, firstLane + rows.size(0)).toArray();
  }

  /**
   * In F64 on the CPU: each row's output, the two halves of its item's id or else NaN, and its
   * weight.
   */
  static Map<Integer, SparseRows> outputs(
      Objective objective, Objective.Value value, long firstLane) {
    Map<Integer, SparseRows> all = new HashMap<>();
    for (int term : terms(objective, value)) {
      Objective.Part part = value.parts().get(term).orElseThrow();
      long[] column = {part.output().size(0), 1};
      TensorFactory wide = Tensor.on(Device.CPU, DType.F64);
      Tensor ids =
          Targets.isAbsent(part.target())
              ? wide.full(new long[] {column[0], 2}, Double.NaN)
              : halves(part.target());
      Tensor weights =
          part.exampleWeights() == null ? wide.ones(column) : part.exampleWeights().reshape(column);
      Tensor rows =
          Tensor.cat(
              Stream.of(part.output(), ids, weights)
                  .map(x -> x.detach().to(Device.CPU).to(DType.F64))
                  .toList(),
              1);
      all.put(table(term), SparseRows.of(lanes(firstLane, rows), rows.keep()));
    }
    return all;
  }

  /** A double would round an id of 64 bits. */
  private static Tensor halves(Tensor ids) {
    double[] halves =
        Arrays.stream(ids.to(DType.I64).toLongArray())
            .flatMap(id -> LongStream.of(id >> Integer.SIZE, id & 0xFFFF_FFFFL))
            .asDoubleStream()
            .toArray();
    return Tensor.of(halves, ids.numel(), 2);
  }

  /**
   * From the outputs of all shards, a table for each term. A lane's row has the gradient of the
   * summed loss by its output, and then its own part of that loss.
   */
  public static Map<Integer, Tensor> upstream(
      Objective objective, Map<Integer, SparseRows> outputs, int lanes, Device device) {
    Map<Integer, Tensor> tables = new HashMap<>();
    outputs.forEach(
        (table, given) -> {
          try (Scope ignored = Scope.open()) {
            Tensor rows = given.values();
            DType dtype = objective.plan().dtype();
            Tensor output = rows.slice(1, 0, -3).to(dtype).to(device).requireGrad();
            Tensor high = rows.select(1, -3);
            Tensor target =
                (Double.isNaN(high.select(0, 0).item())
                        ? Tensor.zeros(high.size(0), 0)
                        : high.to(DType.I64)
                            .mul(1L << Integer.SIZE)
                            .add(rows.select(1, -2).to(DType.I64)))
                    .to(device);
            Tensor weights = rows.select(1, -1).to(dtype).to(device);
            Loss loss = objective.terms().list().get(table(table)).loss();
            Tensor losses = TENSORS.recording(() -> loss.perExample(output, target).mul(weights));
            Tensor gradient = Autograd.grad(TENSORS.recording(losses::sum), List.of(output)).get(0);
            tables.put(
                table,
                given
                    .map(
                        unused ->
                            Tensor.cat(List.of(gradient, losses.detach().unsqueeze(1)), 1)
                                .to(Device.CPU))
                    .toDense(lanes)
                    .keep());
          }
        });
    return tables;
  }

  /** Replaces the losses of a shard's rows among themselves by their parts of the whole batch's. */
  static Objective.Value withUpstream(Objective objective, Objective.Value value, long firstLane) {
    List<Optional<Objective.Part>> parts = new ArrayList<>(value.parts());
    for (int term : terms(objective, value)) {
      Objective.Part own = parts.get(term).orElseThrow();
      Tensor output = own.output();
      Tensor rows = SparseTables.rows(table(term), lanes(firstLane, output)).to(output.device());
      Tensor loss =
          TENSORS.record(
              "inBatchSoftmax", rows.select(1, -1).sum(), output, rows.slice(1, 0, -1)::mul);
      parts.set(
          term,
          Optional.of(
              new Objective.Part(
                  output, own.target(), own.exampleWeights(), loss, own.weight(), null)));
    }
    return new Objective.Value(value.result(), parts);
  }
}
