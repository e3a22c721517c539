package kindling.spark.tensor.internal.gradients;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.Set;
import kindling.DType;
import kindling.optim.Optimizer;
import kindling.optim.OptimizerState;
import kindling.optim.Schedule;
import kindling.optim.Schedule.Position;
import kindling.spark.tensor.internal.operations.Products;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * One optimizer step on one block of a parameter, by the local optimizer. The new weights and the
 * new state leave it in one row: the weights first, and then each buffer.
 *
 * @param others the names of the other parameters, which a group may mention
 * @param counts the state that is the same for all blocks, such as the number of steps
 * @param buffers the names of the rest of the state before the step
 */
public record BlockUpdate(
    Optimizer optimizer,
    String name,
    Set<String> others,
    Pace pace,
    Map<String, Long> counts,
    List<String> buffers)
    implements Serializable {
  /** What a schedule gave for this step, so that a replay has the same. */
  public record Pace(double rateFactor, @Nullable Double scheduledMomentum) implements Schedule {
    @Override
    public double factor(Position at) {
      return rateFactor;
    }

    @Override
    public OptionalDouble momentum(Position at) {
      return scheduledMomentum == null
          ? OptionalDouble.empty()
          : OptionalDouble.of(scheduledMomentum);
    }
  }

  /** A block after the step. */
  record Stepped(Tensor weight, Map<String, Long> counts, Map<String, Tensor> buffers) {
    /** Zeros follow a short block, up to the length of the row. */
    Tensor row(long length) {
      DType dtype = Products.accumulated(weight.dtype());
      List<Tensor> parts = new ArrayList<>(List.of(weight.flatten().to(dtype)));
      buffers.values().forEach(buffer -> parts.add(buffer.flatten()));
      parts.add(
          Tensor.on(weight.device(), dtype)
              .zeros(length - parts.stream().mapToLong(Tensor::numel).sum()));
      return Tensor.cat(parts).unsqueeze(0);
    }
  }

  /** {@code row} is that of the step before, if there was one. */
  Stepped apply(Tensor before, Tensor gradient, @Nullable Tensor row) {
    Tensor weight = before.copy();
    OptimizerState run = optimizer.start(Map.of(name, weight), others);
    if (row != null) {
      Map<String, Tensor> state = new HashMap<>();
      counts.forEach((key, count) -> state.put(key, Tensor.of(new long[] {count}).squeeze()));
      long offset = weight.numel();
      for (String key : buffers) {
        Tensor like = run.tensors().getOrDefault(key, weight);
        state.put(key, row.narrow(1, offset, like.numel()).reshape(like.shape()));
        offset += like.numel();
      }
      run.restore(state);
    }
    run.follow(pace, Schedule.Position.of(0, 1));
    run.step(Map.of(name, gradient));
    Stepped after = new Stepped(weight, new HashMap<>(), new LinkedHashMap<>());
    run.tensors()
        .forEach(
            (key, state) -> {
              if (state.dtype().isFloatingPoint()) {
                after.buffers().put(key, state);
              } else {
                after.counts().put(key, state.toLongArray()[0]);
              }
            });
    return after;
  }
}
