package kindling.train;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.LongStream;
import kindling.Device;
import kindling.backend.cuda.Cuda;
import kindling.nn.NamedTensors;
import kindling.nn.internal.Plan;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;
import kindling.train.internal.Fingerprint;
import kindling.train.internal.Finite;
import kindling.train.internal.Lanes;
import kindling.train.internal.Measures;
import kindling.train.internal.Objective;
import kindling.train.internal.ShardMeasures;

/** Rows that are in this process, on a GPU if they are wanted there and fit. */
final class LocalRows implements AutoCloseable {
  final NamedTensors data;
  private final List<Tensor> copies = new ArrayList<>();

  LocalRows(NamedTensors given, Device device) {
    NamedTensors rows = given.map(Tensor::detach);
    data = device.isCuda() && fits(rows, device) ? rows.map(x -> moved(x, device)) : rows;
  }

  /** Rows may take half of what is free, which leaves the rest for the steps. */
  private static boolean fits(NamedTensors data, Device gpu) {
    double bytes =
        data.asMap().values().stream()
            .filter(x -> !x.device().equals(gpu))
            .mapToDouble(Tensor::nbytes)
            .sum();
    return bytes <= Cuda.backend(gpu.index()).availableBytes() / 2.0;
  }

  private Tensor moved(Tensor x, Device device) {
    Tensor moved = x.to(device);
    if (!x.device().equals(device)) {
      copies.add(moved);
    }
    return moved;
  }

  /** Refuses, by its row, a value that is not finite and a weight below zero. */
  static void check(Plan plan, NamedTensors data) {
    for (String name : data.names()) {
      Optional<Finite.Fault> fault =
          Finite.find(name, data.get(name).detach(), plan.floatingType(name));
      if (fault.isPresent()) {
        throw Finite.inRow(fault.get().row(), fault.get().problem());
      }
    }
    checkWeights(data);
  }

  static void checkWeights(NamedTensors data) {
    if (data.has(NamedTensors.EXAMPLE_WEIGHT)) {
      double[] weights =
          Objective.exampleWeights(
                  data.get(NamedTensors.EXAMPLE_WEIGHT), NamedTensors.EXAMPLE_WEIGHT)
              .toDoubleArray();
      for (int row = 0; row < weights.length; row++) {
        if (weights[row] < 0) {
          throw Finite.inRow(
              row, Objective.negativeWeight(NamedTensors.EXAMPLE_WEIGHT, weights[row]));
        }
      }
    }
  }

  static NamedTensors select(NamedTensors data, long[] rows) {
    Tensor index = Tensor.of(rows);
    Map<Device, Tensor> placed = new HashMap<>();
    return data.map(x -> x.indexSelect(0, placed.computeIfAbsent(x.device(), index::to)));
  }

  /** A shard's part of a batch, for lanes that keep the rows' order. */
  static NamedTensors part(NamedTensors data, Lanes lanes, long batch, int shard) {
    int first = lanes.firstLane(shard);
    return data.narrow(
        batch * lanes.batchSize() + first,
        Math.min(lanes.width(shard), lanes.rowsIn(batch) - first));
  }

  static Measures measure(
      ShardMeasures measures, Lanes lanes, NamedTensors data, List<Tensor> values) {
    Measures total = Measures.NONE;
    for (int shard = 0; shard < lanes.shardsIn(0); shard++) {
      int which = shard;
      total =
          measures.merge(
              total,
              measures.measure(lanes, shard, values, batch -> part(data, lanes, batch, which)));
    }
    return total;
  }

  Fingerprint fingerprint(Plan plan) {
    long widest =
        data.asMap().values().stream().mapToLong(x -> x.numel() / data.rows()).max().orElse(1);
    long step = Math.max(1, Fingerprint.ELEMENTS_AT_A_TIME / Math.max(1, widest));
    Fingerprint total = Fingerprint.NONE;
    for (long start = 0; start < data.rows(); start += step) {
      long count = Math.min(step, data.rows() - start);
      total =
          total.plus(
              Fingerprint.of(
                  plan,
                  data.narrow(start, count),
                  LongStream.range(start, start + count).toArray()));
    }
    return total;
  }

  @Override
  public void close() {
    copies.forEach(copy -> TensorAccess.TENSORS.data(copy).storage().release());
  }
}
