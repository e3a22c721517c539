package kindling.nn.internal.layers;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;
import kindling.Layout;
import kindling.ShapeException;
import kindling.io.internal.Fields;
import kindling.nn.Layer;
import kindling.nn.Pass;
import kindling.tensor.Tensor;

/** Gives each row another shape. */
public record Reshape(List<Long> sizes) implements Layer {
  public static final String TYPE = "reshape";

  public Reshape(long[] shape) {
    this(Arrays.stream(shape).boxed().toList());
    if (Arrays.stream(shape).anyMatch(size -> size == 0 || size < -1)
        || Arrays.stream(shape).filter(size -> size == -1).count() > 1) {
      throw new ShapeException(
          TYPE + ": " + Arrays.toString(shape) + ": needs positive sizes, and at most one -1");
    }
  }

  public static Reshape read(Fields json) {
    json.allowOnly("shape");
    return new Reshape(json.integers("shape"));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    long[] shape = shape();
    // Count the values of one row: an empty batch has no values, and would fit any shape.
    long values = Layout.of(Arrays.copyOfRange(x.shape(), 1, x.dim())).count();
    long known = Layout.of(Arrays.stream(shape).map(Math::abs).toArray()).count();
    boolean open = Arrays.stream(shape).anyMatch(size -> size == -1);
    if (open ? values % known != 0 : values != known) {
      throw new ShapeException(
          TYPE
              + ": the rows of "
              + Arrays.toString(x.shape())
              + " have "
              + values
              + " values each, which do not fill "
              + Arrays.toString(shape));
    }
    LongStream row = Arrays.stream(shape).map(size -> size == -1 ? values / known : size);
    return x.reshape(LongStream.concat(LongStream.of(x.size(0)), row).toArray());
  }

  private long[] shape() {
    return sizes.stream().mapToLong(Long::longValue).toArray();
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return new Description().add("shape", shape()).toString();
  }

  @Override
  public String toString() {
    return Description.of(this);
  }
}
