package kindling.spark.tensor;

import com.esotericsoftware.kryo.DefaultSerializer;
import java.io.Serializable;
import java.util.Arrays;
import kindling.ShapeException;
import kindling.spark.tensor.internal.BlockIndexSerializer;
import org.jspecify.annotations.Nullable;

/** A block's place in its grid: how many blocks precede it along each axis. Ordered row-major. */
@DefaultSerializer(BlockIndexSerializer.class)
public final class BlockIndex implements Comparable<BlockIndex>, Serializable {
  private static final long serialVersionUID = 1;

  private final long[] coordinates;

  private BlockIndex(long[] coordinates) {
    this.coordinates = coordinates;
  }

  public static BlockIndex of(long... coordinates) {
    BlockIndex index = new BlockIndex(coordinates.clone());
    for (long coordinate : index.coordinates) {
      if (coordinate < 0) {
        throw new ShapeException("block index " + index + " has a negative coordinate");
      }
    }
    return index;
  }

  /** The number of axes. */
  public int dim() {
    return coordinates.length;
  }

  /** The coordinate along an axis, which may count from the end. */
  public long get(int axis) {
    if (axis < -dim() || axis >= dim()) {
      throw new ShapeException("get: block index " + this + " has no axis " + axis);
    }
    return coordinates[axis < 0 ? axis + dim() : axis];
  }

  /** The index with another coordinate along one axis, counted from the start. */
  public BlockIndex withCoordinate(int axis, long coordinate) {
    long[] changed = coordinates.clone();
    changed[axis] = coordinate;
    return of(changed);
  }

  @Override
  public int compareTo(BlockIndex other) {
    return Arrays.compare(coordinates, other.coordinates);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof BlockIndex index && Arrays.equals(index.coordinates, coordinates);
  }

  /** The same in every JVM, as Spark's hash partitioning requires. */
  @Override
  public int hashCode() {
    return Arrays.hashCode(coordinates);
  }

  @Override
  public String toString() {
    return Arrays.toString(coordinates);
  }
}
