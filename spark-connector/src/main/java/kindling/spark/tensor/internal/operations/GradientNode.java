package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;

import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.Device;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** A distributed tensor's place in the gradient graph. */
public final class GradientNode {
  /**
   * How the gradient by an operation's result gives that by one input. Broadcasting may be left.
   */
  public record Edge(GradientNode input, UnaryOperator<DistributedTensor> gradient) {}

  /** None for a leaf. */
  public final List<Edge> edges;

  /** The local tensor of which this leaf is a copy, and whose own graph goes on from here. */
  public final @Nullable Tensor local;

  public final Grid grid;
  private final DType dtype;
  private final Device device;

  /** False for a leaf on which {@code requireGrad(false)} was called. */
  public volatile boolean active = true;

  /** What backward passes have added up since the last {@code zeroGrad}. */
  public volatile @Nullable DistributedTensor grad;

  /** Whether a backward pass has reached this leaf, so that a missing gradient is zero. */
  public volatile boolean reached;

  public GradientNode(DistributedTensor value, List<Edge> edges, @Nullable Tensor local) {
    this.edges = edges;
    this.local = local;
    grid = gridOf(value);
    dtype = value.dtype();
    device = value.device();
  }

  /** Adds to the stored gradient, which takes a job unless that is zero. */
  public synchronized void accumulate(DistributedTensor gradient) {
    DistributedTensor earlier = grad;
    DistributedTensor sum = earlier == null ? gradient : Derivation.snapshot(earlier.add(gradient));
    Transfers.computeTogether("backward", List.of(), List.of(sum), Expression.count());
    grad = sum;
    reached = true;
  }

  public boolean isLeaf() {
    return edges.isEmpty();
  }

  /**
   * Sums a gradient over what broadcasting added to this value, and gives it its dtype and device.
   */
  public DistributedTensor fitted(DistributedTensor gradient) {
    int added = gradient.dim() - grid.dim();
    int[] dims =
        IntStream.range(0, gradient.dim())
            .filter(axis -> axis < added || grid.size(axis - added) != gradient.size(axis))
            .toArray();
    return (dims.length == 0 ? gradient : gradient.sum(dims, true).reshape(grid.shape()))
        .to(dtype)
        .to(device);
  }
}
