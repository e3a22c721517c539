package kindling.spark.tensor;

import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import kindling.DType;
import kindling.DTypeException;
import kindling.Device;
import kindling.ShapeException;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaPairRDD;
import scala.Tuple2;

/** Brings blocks to the driver and puts them together. */
final class Assembly {
  private static final String RESULT_LIMIT = "spark.driver.maxResultSize";

  /** The longest array that every JVM allocates. */
  private static final long MAX_ELEMENTS = Integer.MAX_VALUE - 8;

  private Assembly() {}

  static Tensor collect(Grid grid, DType dtype, JavaPairRDD<BlockIndex, Tensor> blocks) {
    requireRoom(grid, dtype, blocks.context().getConf().getSizeAsBytes(RESULT_LIMIT, "1g"));
    Tensor whole = Tensor.on(Device.CPU, dtype).zeros(grid.shape()).keep();
    Set<Long> seen = new HashSet<>();
    for (Tuple2<BlockIndex, Tensor> entry : blocks.collect()) {
      BlockIndex index = entry._1();
      Tensor block = entry._2();
      if (!seen.add(grid.number(index))) {
        throw new ShapeException(about(index, grid) + " appears twice");
      }
      Tensor region = grid.region(whole, index);
      if (!block.layout().hasShape(region.shape())) {
        throw new ShapeException(
            about(index, grid)
                + " has shape "
                + Arrays.toString(block.shape())
                + ", not "
                + Arrays.toString(region.shape()));
      }
      if (block.dtype() != dtype) {
        throw new DTypeException(about(index, grid) + " is " + block.dtype() + ", not " + dtype);
      }
      region.copyInPlace(block);
    }
    if (seen.size() < grid.blocks()) {
      long first = 0;
      while (seen.contains(first)) {
        first++;
      }
      throw new ShapeException(
          about(grid.index(first), grid)
              + " is missing; found "
              + seen.size()
              + " of "
              + grid.blocks());
    }
    return whole;
  }

  private static String about(BlockIndex index, Grid grid) {
    return "collect: block " + index + " of " + grid;
  }

  private static void requireRoom(Grid grid, DType dtype, long resultLimit) {
    String subject = "collect: " + dtype + " " + Arrays.toString(grid.shape());
    if (grid.elements() > MAX_ELEMENTS) {
      throw new ShapeException(
          subject
              + " has "
              + grid.elements()
              + " elements, and a local tensor holds at most "
              + MAX_ELEMENTS
              + "; work on blocks()");
    }
    long bytes = grid.elements() * dtype.bytes();
    // Spark takes a limit of zero to mean none.
    if (resultLimit > 0 && bytes >= resultLimit) {
      throw new ShapeException(
          subject
              + " takes "
              + bytes
              + " bytes, and "
              + RESULT_LIMIT
              + " is "
              + resultLimit
              + "; raise it, or work on blocks()");
    }
    long heap = Runtime.getRuntime().maxMemory();
    if (bytes > heap / 2) {
      throw new ShapeException(
          subject
              + " takes "
              + bytes
              + " bytes, twice over while it is put together, and the driver's heap is "
              + heap
              + "; raise spark.driver.memory, or work on blocks()");
    }
  }
}
