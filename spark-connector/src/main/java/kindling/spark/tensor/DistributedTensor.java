package kindling.spark.tensor;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Arrays;
import java.util.List;
import kindling.DType;
import kindling.Device;
import kindling.Layout;
import kindling.ShapeException;
import kindling.spark.tensor.internal.conversions.Frames;
import kindling.spark.tensor.internal.conversions.Mllib;
import kindling.spark.tensor.internal.conversions.NpyFile;
import kindling.spark.tensor.internal.conversions.TensorFolder;
import kindling.spark.tensor.internal.conversions.ZarrFolder;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.spark.tensor.internal.lineage.Replay;
import kindling.spark.tensor.internal.operations.BlockTasks;
import kindling.spark.tensor.internal.operations.Checkpointing;
import kindling.spark.tensor.internal.operations.Derivation;
import kindling.spark.tensor.internal.operations.DistributedOperands;
import kindling.spark.tensor.internal.operations.GradientNode;
import kindling.spark.tensor.internal.operations.GradientTape;
import kindling.spark.tensor.internal.operations.KeyedBlocks;
import kindling.spark.tensor.internal.operations.Placement;
import kindling.spark.tensor.internal.operations.Products;
import kindling.spark.tensor.internal.operations.Reshaping;
import kindling.spark.tensor.internal.operations.Transfers;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.mllib.linalg.distributed.BlockMatrix;
import org.apache.spark.mllib.linalg.distributed.IndexedRowMatrix;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.storage.StorageLevel;
import org.jspecify.annotations.Nullable;

/**
 * A tensor cut into a grid of blocks that an RDD holds. Its operations have {@link Tensor}'s names
 * and meanings. It is lazy: a call checks shapes and dtypes on the driver, and work begins when the
 * values are asked for. Only a {@link DistributedOptimizer} changes a tensor's values.
 */
public final class DistributedTensor
    implements DistributedElementwiseOps,
        DistributedReductionOps,
        DistributedShapeOps,
        DistributedFileOps,
        DistributedStatisticsOps,
        DistributedAutogradOps,
        DistributedLinearAlgebraOps,
        DistributedModelOps {
  final SparkSession spark;
  final Grid grid;

  final Device device;
  private final DType dtype;

  /** A checkpoint replaces it, and so does an optimizer. */
  volatile Lineage lineage;

  /** The tensor whose last two axes this one has swapped, if it is such a one. */
  volatile @Nullable Expression mirror;

  /** Null where no gradient is recorded. */
  volatile @Nullable GradientNode node;

  DistributedTensor(Lineage lineage, @Nullable Expression mirror, @Nullable GradientNode node) {
    this.mirror = mirror;
    this.node = node;
    this.lineage = lineage;
    Expression expression = lineage.expression;
    spark = expression.spark;
    grid = expression.grid;

    dtype = expression.dtype;
    device = expression.device;
  }

  /** A local operand of one of this tensor's operations. */
  DistributedTensor operand(Tensor tensor) {
    return GradientTape.operand(spark, tensor);
  }

  /**
   * Distributes a copy of a tensor's present values, without its gradient history.
   *
   * @param blockShape a positive size for each dimension, cut to the tensor's own where it is
   *     larger; left out, each block is up to 7.5 MiB of whole rows
   */
  public static DistributedTensor of(SparkSession spark, Tensor tensor, long... blockShape) {
    Grid grid = Grid.requested("of", tensor.shape(), blockShape, tensor.dtype());
    Transfers.requireFewBlocks(grid);
    grid.fitting(tensor.dtype());
    return Transfers.distribute(
        spark, tensor.detach().to(Device.CPU).copy().keep(), grid, Device.CPU);
  }

  /**
   * A row for each of the frame's, in its order. The column holds numbers, ML vectors or nested
   * arrays. This runs a job that counts and checks them.
   */
  public static DistributedTensor ofColumn(Dataset<Row> frame, String column) {
    return Frames.read(frame, column);
  }

  /** The same, with the rows sorted by another column. */
  public static DistributedTensor ofColumn(Dataset<Row> frame, String column, String orderColumn) {
    return Frames.read(frame.sort(Frames.column(frame, orderColumn)), column);
  }

  /** F64, in the matrix's blocks. As in MLlib, a block that is absent is zeros. */
  public static DistributedTensor of(SparkSession spark, BlockMatrix matrix) {
    return Mllib.read(spark, matrix);
  }

  /** F64. As in MLlib, a row that is absent is zeros. */
  public static DistributedTensor of(SparkSession spark, IndexedRowMatrix matrix) {
    return Mllib.read(spark, matrix);
  }

  /** Opens what {@link #save} wrote. Each block is read, and checked, when it is needed. */
  public static DistributedTensor load(SparkSession spark, String folder) {
    return TensorFolder.load(spark, folder);
  }

  /**
   * Opens a {@code .npy} file of any size. Each task reads only its own blocks' bytes.
   *
   * @param blockShape left out, each block is up to 7.5 MiB that are consecutive in the file
   */
  public static DistributedTensor loadNpy(SparkSession spark, String file, long... blockShape) {
    return NpyFile.load(spark, file, blockShape);
  }

  /** Opens an array in Zarr's version 3. Each block is made of whole chunks. */
  public static DistributedTensor loadZarr(SparkSession spark, String folder) {
    return ZarrFolder.load(spark, folder);
  }

  /** The factories for any dtype, block shape and device, and from a function or an RDD. */
  public static DistributedFactory on(SparkSession spark, DType dtype) {
    return new DistributedFactory(spark, dtype, Device.CPU);
  }

  public static DistributedTensor zeros(SparkSession spark, long... shape) {
    return on(spark, DType.F32).zeros(shape);
  }

  public static DistributedTensor ones(SparkSession spark, long... shape) {
    return on(spark, DType.F32).ones(shape);
  }

  public static DistributedTensor full(SparkSession spark, long[] shape, double value) {
    return on(spark, DType.F32).full(shape, value);
  }

  /** I64. */
  public static DistributedTensor arange(SparkSession spark, long end) {
    return on(spark, DType.I64).arange(end);
  }

  public static DistributedTensor eye(SparkSession spark, long size) {
    return on(spark, DType.F32).eye(size);
  }

  public static DistributedTensor rand(SparkSession spark, Rng rng, long... shape) {
    return on(spark, DType.F32).rand(rng, shape);
  }

  public static DistributedTensor randn(SparkSession spark, Rng rng, long... shape) {
    return on(spark, DType.F32).randn(rng, shape);
  }

  public static DistributedTensor where(
      DistributedTensor condition, DistributedTensor a, DistributedTensor b) {
    return a.where(condition, b);
  }

  public static DistributedTensor cat(List<DistributedTensor> tensors) {
    return cat(tensors, 0);
  }

  public static DistributedTensor cat(List<DistributedTensor> tensors, int dim) {
    return Reshaping.cat(List.copyOf(tensors), dim);
  }

  public static DistributedTensor stack(List<DistributedTensor> tensors) {
    return stack(tensors, 0);
  }

  public static DistributedTensor stack(List<DistributedTensor> tensors, int dim) {
    if (tensors.isEmpty()
        || tensors.stream().anyMatch(x -> !Arrays.equals(x.shape(), tensors.get(0).shape()))) {
      throw new ShapeException(
          "stack: needs tensors of one shape, not "
              + tensors.stream().map(x -> Arrays.toString(x.shape())).toList());
    }
    return cat(tensors.stream().map(x -> x.unsqueeze(dim)).toList(), dim);
  }

  /** As {@link Tensor#einsum}. It shuffles where its permutations, reshapes and products do. */
  public static DistributedTensor einsum(String equation, DistributedTensor... operands) {
    return DistributedOperands.einsum(equation, List.of(operands));
  }

  /** The same for a distributed operand and a local one. */
  public static DistributedTensor einsum(String equation, DistributedTensor first, Tensor second) {
    return einsum(equation, first, first.operand(second));
  }

  public SparkSession sparkSession() {
    return spark;
  }

  public long[] shape() {
    return grid.shape();
  }

  public int dim() {
    return grid.dim();
  }

  public long size(int dim) {
    return Layout.of(grid.shape()).size(dim);
  }

  public long numel() {
    return grid.elements();
  }

  /** The shape of every block but the last along an axis, which may be shorter. */
  public long[] blockShape() {
    return grid.blockShape();
  }

  public DType dtype() {
    return dtype;
  }

  /** Where operations on this tensor compute. */
  public Device device() {
    return device;
  }

  public DistributedTensor to(DType type) {
    return type == dtype
        ? this
        : BlockTasks.map(KernelKind.ELEMENTWISE, this, grid, type, block -> block.to(type));
  }

  /**
   * The same values, on which operations compute on a device. Any GPU stands for the one that Spark
   * has assigned to each task; the driver needs none.
   */
  public DistributedTensor to(Device place) {
    return place.equals(device) ? this : Derivation.alias(this, place, null);
  }

  public DistributedTensor matmul(DistributedTensor other) {
    return Products.matmul(this, other);
  }

  public DistributedTensor matmul(Tensor other) {
    return matmul(operand(other));
  }

  /** Applies a function that keeps each block's shape and dtype. */
  public DistributedTensor mapBlocks(BlockFunction function) {
    return mapBlocks(dtype, function);
  }

  /** Applies a function that keeps each block's shape, and gives this dtype. */
  public DistributedTensor mapBlocks(DType type, BlockFunction function) {
    return mapBlocks(type, shape(), blockShape(), function);
  }

  /** Makes each block of a tensor of another shape from the block of this one with its number. */
  public DistributedTensor mapBlocks(
      DType type, long[] shape, long[] blockShape, BlockFunction function) {
    Grid result = Grid.of("mapBlocks", shape, blockShape);
    if (result.blocks() != grid.blocks()) {
      throw new ShapeException(
          "mapBlocks: "
              + grid
              + " has "
              + grid.blocks()
              + " blocks, and "
              + result
              + " has "
              + result.blocks());
    }
    return BlockTasks.zip(
        KernelKind.UNPOOLED,
        List.of(this),
        result,
        type,
        () ->
            (number, blocks) ->
                result.checked("mapBlocks", result.index(number), function.apply(blocks[0]), type));
  }

  /** Applies a function that keeps this tensor's dtype to the blocks of two of one shape. */
  public DistributedTensor zipBlocks(DistributedTensor other, BlockPairFunction function) {
    return zipBlocks(other, dtype, function);
  }

  /** The other tensor is first cut into this one's blocks. The result has them too. */
  public DistributedTensor zipBlocks(
      DistributedTensor other, DType type, BlockPairFunction function) {
    if (!Arrays.equals(shape(), other.shape())) {
      throw new ShapeException(
          "zipBlocks: "
              + Arrays.toString(shape())
              + " and "
              + Arrays.toString(other.shape())
              + " differ");
    }
    Grid result = grid;
    return BlockTasks.zip(
        KernelKind.UNPOOLED,
        List.of(this, Placement.into(other, grid)),
        grid,
        type,
        () ->
            (number, blocks) ->
                result.checked(
                    "zipBlocks", result.index(number), function.apply(blocks[0], blocks[1]), type));
  }

  /** A tensor that keeps its blocks once they are computed: in memory, or else on disk. */
  @CheckReturnValue
  public DistributedTensor cache() {
    return persist(StorageLevel.MEMORY_AND_DISK());
  }

  /** Blocks are kept on the host, each in memory of its own. */
  @CheckReturnValue
  public DistributedTensor persist(StorageLevel level) {
    return Derivation.alias(this, device, level);
  }

  /** Drops the blocks that this tensor keeps. It stays usable, and computes them again. */
  public void unpersist() {
    lineage.unpersist();
  }

  /**
   * Computes this tensor now and writes it to the SparkContext's checkpoint folder. From then on it
   * is read from there, and the driver forgets the operations that made it.
   *
   * @return this tensor
   * @throws kindling.KindlingException if no checkpoint folder is set
   */
  @CanIgnoreReturnValue
  public DistributedTensor checkpoint() {
    Checkpointing.checkpoint(this);
    return this;
  }

  /**
   * Each block once, on the CPU, under a partitioner that keeps consecutive blocks together. The
   * block at index {@code i} of an axis starts at {@code i} times the block size. An empty tensor
   * has no blocks. Products that pass through the driver, and the snapshots of a deep expression,
   * are computed by this call.
   */
  public JavaPairRDD<BlockIndex, Tensor> blocks() {
    return KeyedBlocks.of(Replay.whole("blocks", lineage));
  }

  /**
   * Computes the blocks and joins them on the driver.
   *
   * @throws ShapeException if the driver cannot take the result, before any work is done; or if a
   *     block is missing, repeated or misshapen
   */
  public Tensor collect() {
    return Transfers.collect(this);
  }

  /** The value of a tensor with one element. */
  public double item() {
    if (numel() != 1) {
      throw new ShapeException("item: " + Arrays.toString(shape()) + ": needs exactly one element");
    }
    return collect().item();
  }

  /** A frame of each row's number and its values: a number, or arrays nested as deep as it is. */
  public Dataset<Row> toFrame(String indexColumn, String column) {
    return Frames.write(this, indexColumn, column, false);
  }

  /** The same for a matrix, with each row as an ML vector. */
  public Dataset<Row> toVectorFrame(String indexColumn, String column) {
    return Frames.write(this, indexColumn, column, true);
  }

  public BlockMatrix toBlockMatrix() {
    return Mllib.toBlockMatrix(this);
  }

  public IndexedRowMatrix toIndexedRowMatrix() {
    return Mllib.toIndexedRowMatrix(this);
  }

  /**
   * Writes a safetensors file for each block, and then a manifest, into a folder that holds no
   * tensor yet. As in Spark, a path with no scheme is on the default file system. The driver and
   * every executor must share the folder.
   */
  public void save(String folder) {
    TensorFolder.save(this, folder);
  }

  @Override
  public String toString() {
    return lineage.expression.toString();
  }
}
