package kindling.onnx.internal.network;

import static kindling.nn.internal.layers.LayerAccess.LAYERS;

import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;
import kindling.Device;
import kindling.Layout;
import kindling.nn.Pass;
import kindling.onnx.internal.ops.Environment;
import kindling.tensor.Tensor;
import kindling.tensor.internal.DropoutMask;

/** Gives a graph the random numbers and the running statistics of a network's pass. */
final class PassEnvironment implements Environment {
  private final Pass pass;
  private final long rows;

  /** For a batch norm that runs twice in the pass. */
  private final Map<String, Tensor> moved = new HashMap<>();

  PassEnvironment(Pass pass, long rows) {
    this.pass = pass;
    this.rows = Math.max(1, rows);
  }

  @Override
  public Device device() {
    return pass.device();
  }

  @Override
  public boolean onlyScores() {
    return LAYERS.onlyScores(pass);
  }

  /** A pass draws for each row, so the axis of the rows goes first for the draw. */
  @Override
  public Tensor random(boolean normal, long[] shape, int rowAxis) {
    int axis =
        rowAxis != ANY_AXIS
            ? rowAxis
            : IntStream.range(0, shape.length)
                .filter(i -> shape[i] % rows == 0)
                .findFirst()
                .orElse(ANY_AXIS);
    if (axis == ANY_AXIS) {
      return draw(normal, rows, Layout.of(shape).count()).select(0, 0).reshape(shape);
    }
    long[] swapped = shape.clone();
    swapped[0] = shape[axis];
    swapped[axis] = shape[0];
    return draw(normal, swapped).transpose(0, axis).contiguous();
  }

  /** Where the rows come first already, a kernel may draw the numbers itself. */
  @Override
  public DropoutMask dropoutMask(double p, long[] shape, int rowAxis) {
    boolean byRows =
        shape.length > 0 && (rowAxis == 0 || (rowAxis == ANY_AXIS && shape[0] % rows == 0));
    return byRows
        ? DropoutMask.of(LAYERS.draw(pass, shape), p, device(), pass.dtype(), pass.dtype(), shape)
        : Environment.super.dropoutMask(p, shape, rowAxis);
  }

  private Tensor draw(boolean normal, long... shape) {
    return normal ? pass.randn(shape) : pass.rand(shape);
  }

  @Override
  public boolean tracks(String statistic) {
    return !pass.isFrozen(statistic);
  }

  @Override
  public void move(String statistic, Tensor toward, double part) {
    Tensor running = moved.getOrDefault(statistic, pass.parameter(statistic)).to(toward.dtype());
    Tensor next = running.mul(1 - part).add(toward.mul(part));
    moved.put(statistic, next);
    pass.updateStatistic(statistic, next);
  }
}
