package kindling.spark.tensor;

import com.google.errorprone.annotations.CheckReturnValue;
import java.math.BigInteger;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.DTypeException;
import kindling.Device;
import kindling.Layout;
import kindling.ShapeException;
import kindling.backend.Draw;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.operations.BlockTasks;
import kindling.spark.tensor.internal.operations.Placement;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.SparkSession;

/** Makes distributed tensors of one dtype on the executors. Each setter returns a copy. */
public final class DistributedFactory {
  private final SparkSession spark;
  private final DType dtype;
  private final Device device;
  private final long[] blockShape;

  DistributedFactory(SparkSession spark, DType dtype, Device device, long... blockShape) {
    this.spark = spark;
    this.dtype = dtype;
    this.device = device;
    this.blockShape = blockShape.clone();
  }

  /** Unset, a block is up to 7.5 MiB of consecutive elements: whole rows, unless one is larger. */
  @CheckReturnValue
  public DistributedFactory blockShape(long... sizes) {
    return new DistributedFactory(spark, dtype, device, sizes);
  }

  /** As {@link DistributedTensor#to(Device)}. */
  @CheckReturnValue
  public DistributedFactory device(Device value) {
    return new DistributedFactory(spark, dtype, value, blockShape);
  }

  private Grid grid(String operation, long... shape) {
    return Grid.requested(operation, shape, blockShape, dtype);
  }

  public DistributedTensor zeros(long... shape) {
    return full(shape, 0);
  }

  public DistributedTensor ones(long... shape) {
    return full(shape, 1);
  }

  public DistributedTensor full(long[] shape, double value) {
    return BlockTasks.constant(
        spark,
        dtype,
        device,
        grid("full", shape),
        Tensor.on(Device.CPU, dtype).full(new long[0], value));
  }

  public DistributedTensor full(long[] shape, long value) {
    return BlockTasks.constant(
        spark,
        dtype,
        device,
        grid("full", shape),
        Tensor.on(Device.CPU, dtype).full(new long[0], value));
  }

  public DistributedTensor arange(long end) {
    return arange(0, end, 1);
  }

  public DistributedTensor arange(long start, long end) {
    return arange(start, end, 1);
  }

  public DistributedTensor arange(long start, long end, long step) {
    if (step == 0 || Long.signum(step) * Long.compare(end, start) < 0) {
      throw new ShapeException(
          "arange: steps of " + step + " do not lead from " + start + " to " + end);
    }
    BigInteger stride = BigInteger.valueOf(step).abs();
    long count =
        BigInteger.valueOf(end)
            .subtract(BigInteger.valueOf(start))
            .abs()
            .add(stride)
            .subtract(BigInteger.ONE)
            .divide(stride)
            .min(BigInteger.valueOf(Long.MAX_VALUE))
            .longValue();
    Grid grid = grid("arange", count);
    if (count > 0) {
      // The local factory refuses ends that the dtype cannot hold.
      LongStream.of(start, start + (count - 1) * step)
          .forEach(value -> Tensor.on(Device.CPU, dtype).scalar(value));
    }
    DType type = dtype;
    return BlockTasks.generate(
        spark,
        grid,
        dtype,
        device,
        (index, place) -> positions(grid, index, 0, place).mul(step).add(start).to(type));
  }

  private static Tensor positions(Grid grid, BlockIndex index, int axis, Device place) {
    long first = grid.origin(index)[axis];
    return Tensor.on(place, DType.I64).arange(first, first + grid.shapeOf(index)[axis]);
  }

  public DistributedTensor eye(long size) {
    return eye(size, size);
  }

  public DistributedTensor eye(long rows, long columns) {
    Grid grid = grid("eye", rows, columns);
    DType type = dtype;
    return BlockTasks.generate(
        spark,
        grid,
        dtype,
        device,
        (index, place) ->
            positions(grid, index, 0, place)
                .unsqueeze(1)
                .eq(positions(grid, index, 1, place))
                .to(type));
  }

  /** The values of {@link Tensor#rand} for the same generator, whatever the blocks. */
  public DistributedTensor rand(Rng rng, long... shape) {
    return random("rand", Draw.Distribution.UNIFORM, rng, shape);
  }

  /** The values of {@link Tensor#randn} for the same generator, whatever the blocks. */
  public DistributedTensor randn(Rng rng, long... shape) {
    return random("randn", Draw.Distribution.NORMAL, rng, shape);
  }

  private DistributedTensor random(
      String operation, Draw.Distribution distribution, Rng rng, long[] shape) {
    if (!dtype.isFloatingPoint()) {
      throw new DTypeException(operation + ": needs a floating-point dtype, not " + dtype);
    }
    Grid grid = grid(operation, shape);
    Draw whole = TensorAccess.TENSORS.draw(rng, distribution, Layout.of(shape));
    long seed = whole.seed();
    long stream = whole.stream();
    long[] strides = whole.positions().strides();
    DType type = dtype;
    return BlockTasks.generate(
        KernelKind.COSTLY,
        spark,
        grid,
        dtype,
        device,
        (index, place) ->
            TensorAccess.TENSORS.random(
                place,
                type,
                new Draw(
                    distribution,
                    seed,
                    stream,
                    Layout.strided(grid.shapeOf(index), strides, grid.firstElement(index)))));
  }

  /** Calls a function for each block. */
  public DistributedTensor generate(long[] shape, BlockGenerator generator) {
    Grid grid = grid("generate", shape);
    DType type = dtype;
    return BlockTasks.generate(
        spark,
        grid,
        dtype,
        device,
        (index, place) ->
            grid.checked("generate", index, generator.apply(index, grid.shapeOf(index)), type));
  }

  /** From each block of {@link #blockShape} exactly once, in any order and any partitions. */
  public DistributedTensor ofBlocks(JavaPairRDD<BlockIndex, Tensor> blocks, long... shape) {
    if (blockShape.length != shape.length) {
      throw new ShapeException(
          "ofBlocks: needs the blocks' shape; set blockShape with " + shape.length + " sizes");
    }
    Grid grid = grid("ofBlocks", shape);
    DType type = dtype;
    return Placement.of(
        spark,
        grid,
        dtype,
        device,
        false,
        blocks.flatMapToPair(
            entry -> {
              Tensor block = grid.checked("ofBlocks", entry._1(), entry._2(), type).detach();
              return Placement.cut(grid, grid.origin(entry._1()), block).iterator();
            }));
  }
}
