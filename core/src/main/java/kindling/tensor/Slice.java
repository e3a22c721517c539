package kindling.tensor;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Objects;
import kindling.backend.Strided;
import org.jspecify.annotations.Nullable;

/**
 * What to take of one dimension, by Python's rules: a negative position counts from the end, and a
 * bound past either end is moved to it. Python's {@code a[1:, ::-1, 0]} is {@code
 * a.slice(Slice.from(1), Slice.all().step(-1), Slice.at(0))}.
 */
@CheckReturnValue
public final class Slice {
  private static final Slice ALL = new Slice(null, null, 1, null);

  private final @Nullable Long start;
  private final @Nullable Long stop;
  private final long step;
  private final @Nullable Long index;

  private Slice(@Nullable Long start, @Nullable Long stop, long step, @Nullable Long index) {
    this.start = start;
    this.stop = stop;
    this.step = step;
    this.index = index;
  }

  /** Python's {@code :}. */
  public static Slice all() {
    return ALL;
  }

  /** Python's {@code start:stop}, which leaves out {@code stop}. */
  public static Slice of(long start, long stop) {
    return new Slice(start, stop, 1, null);
  }

  /** Python's {@code start:}. */
  public static Slice from(long start) {
    return new Slice(start, null, 1, null);
  }

  /** Python's {@code :stop}. */
  public static Slice until(long stop) {
    return new Slice(null, stop, 1, null);
  }

  /** One position, which must exist. The result does not have this dimension. */
  public static Slice at(long index) {
    return new Slice(null, null, 1, index);
  }

  /**
   * The same bounds with another step, which may not be zero. A negative one walks backward, and
   * swaps the ends that open bounds stand for. A single position is not affected.
   */
  public Slice step(long step) {
    return index == null ? new Slice(start, stop, step, null) : this;
  }

  void check(String operation, Tensor x, int axis) {
    if (step == 0) {
      throw Shapes.error(operation, x, "the step of dimension " + axis + " is zero");
    }
    if (index != null && (index < -x.size(axis) || index >= x.size(axis))) {
      throw Shapes.error(operation, x, "index " + index + " is out of range for dimension " + axis);
    }
  }

  /** The view, once {@link #check} has passed. */
  Strided apply(Strided x, int axis) {
    long size = x.size(axis);
    if (index != null) {
      return x.select(axis, index < 0 ? index + size : index);
    }
    long first = start == null ? (step > 0 ? 0 : size - 1) : bounded(start, size);
    long end = stop == null ? (step > 0 ? size : -1) : bounded(stop, size);
    int direction = Long.signum(step);
    long length = Long.signum(end - first) == direction ? (end - first - direction) / step + 1 : 0;
    return x.slice(axis, first, length, step);
  }

  private long bounded(long position, long size) {
    long lowest = step > 0 ? 0 : -1;
    return position < 0 ? Math.max(position + size, lowest) : Math.min(position, size + lowest);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Slice slice
        && Objects.equals(slice.start, start)
        && Objects.equals(slice.stop, stop)
        && slice.step == step
        && Objects.equals(slice.index, index);
  }

  @Override
  public int hashCode() {
    return Objects.hash(start, stop, step, index);
  }

  /** In Python's notation. */
  @Override
  public String toString() {
    if (index != null) {
      return index.toString();
    }
    String bounds = Objects.toString(start, "") + ":" + Objects.toString(stop, "");
    return step == 1 ? bounds : bounds + ":" + step;
  }
}
