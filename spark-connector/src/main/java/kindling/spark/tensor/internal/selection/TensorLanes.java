package kindling.spark.tensor.internal.selection;

import java.io.Serializable;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.tensor.Tensor;

/**
 * Divides a tensor into lanes: the values that are ranked together, such as a matrix's columns.
 * Lanes are numbered row-major.
 *
 * @param axis the axis along which each lane runs, or {@link #ALL} for one lane of all elements
 */
public record TensorLanes(Grid grid, int axis) implements Serializable {
  public static final int ALL = -1;

  /** The number of values in each lane. */
  public long length() {
    return axis == ALL ? grid.elements() : grid.size(axis);
  }

  public long count() {
    return grid.elements() / length();
  }

  /** The axes that tell lanes apart. */
  private int[] otherAxes() {
    return IntStream.range(0, grid.dim()).filter(other -> axis != ALL && other != axis).toArray();
  }

  /** The numbers of the lanes that cross a block, in ascending order. */
  long[] crossing(BlockIndex index) {
    long[] origin = grid.origin(index);
    long[] sizes = grid.shapeOf(index);
    long[] numbers = {0};
    for (int other : otherAxes()) {
      numbers =
          LongStream.of(numbers)
              .map(number -> number * grid.size(other) + origin[other])
              .flatMap(first -> LongStream.range(first, first + sizes[other]))
              .toArray();
    }
    return numbers;
  }

  /** A block as a matrix, with a column for each lane that crosses it. */
  Tensor asColumns(Tensor block) {
    return axis == ALL
        ? block.reshape(-1, 1)
        : block.unsqueeze(0).transpose(0, axis + 1).reshape(block.size(axis), -1);
  }
}
