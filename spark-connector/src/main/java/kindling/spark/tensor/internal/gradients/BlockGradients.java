package kindling.spark.tensor.internal.gradients;

import static kindling.spark.tensor.internal.operations.TensorParts.lineageOf;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import kindling.Device;
import kindling.ShapeException;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.fusion.BlockKernel;
import kindling.spark.tensor.internal.fusion.BlockProgram;
import kindling.spark.tensor.internal.lineage.Replay;
import kindling.spark.tensor.internal.operations.Transfers;
import kindling.tensor.Autograd;
import kindling.tensor.Tensor;
import kindling.tensor.ValueAndGrad;
import kindling.tensor.internal.TensorAccess;
import org.apache.spark.broadcast.Broadcast;

/** Differentiates a loss block by block on the executors, and adds the results on the driver. */
public final class BlockGradients {
  private BlockGradients() {}

  @FunctionalInterface
  public interface Term extends Serializable {
    Tensor apply(Map<String, Tensor> parameters, Tensor[] blocks);
  }

  public static ValueAndGrad<Map<String, Tensor>> of(
      List<DistributedTensor> inputs, Map<String, Tensor> parameters, Term term) {
    DistributedTensor first = inputs.get(0);
    if (inputs.stream().anyMatch(x -> x.numel() == 0)) {
      throw new ShapeException("valueAndGrad: an empty tensor has no blocks");
    }
    String[] names = parameters.keySet().toArray(String[]::new);
    Tensor[] values =
        parameters.values().stream()
            .map(value -> value.detach().to(Device.CPU))
            .toArray(Tensor[]::new);
    Broadcast<Tensor[]> shared = Transfers.broadcast(first.sparkSession(), values);
    long bytes = Arrays.stream(values).mapToLong(Tensor::nbytes).sum();
    BlockKernel<Tensor[]> kernel =
        (number, blocks) -> {
          ValueAndGrad<Map<String, Tensor>> part =
              Autograd.valueAndGrads(
                  named(names, BlockProgram.moved(shared.value(), blocks[0].device())),
                  point -> term.apply(point, blocks));
          return Stream.concat(Arrays.stream(names).map(part.grad()::get), Stream.of(part.value()))
              .toArray(Tensor[]::new);
        };
    try {
      Tensor[] sums =
          Replay.run(
              "valueAndGrad",
              inputs.stream().map(x -> lineageOf(x)).toList(),
              built -> Transfers.total(built, bytes, kernel));
      return TensorAccess.TENSORS.valueAndGrad(
          sums[names.length], Collections.unmodifiableMap(named(names, sums)));
    } finally {
      shared.destroy();
    }
  }

  private static Map<String, Tensor> named(String[] names, Tensor[] tensors) {
    Map<String, Tensor> named = new LinkedHashMap<>();
    for (int i = 0; i < names.length; i++) {
      named.put(names[i], tensors[i]);
    }
    return named;
  }
}
