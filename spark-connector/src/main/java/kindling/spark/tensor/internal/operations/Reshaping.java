package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;
import static kindling.spark.tensor.internal.operations.TensorParts.localOf;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.Device;
import kindling.Layout;
import kindling.ShapeException;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.tensor.Autograd;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaPairRDD;
import scala.Tuple2;
import scala.jdk.javaapi.CollectionConverters;

/** The operations that move elements and change none. */
public final class Reshaping {
  private Reshaping() {}

  /** A view of one element with this tensor's shape, on which Tensor checks a call and sizes it. */
  public static Tensor phantom(DistributedTensor x) {
    return Tensor.on(Device.CPU, x.dtype()).zeros().expand(x.shape());
  }

  public static int axis(String operation, DistributedTensor x, int dim) {
    int rank = Math.max(1, x.dim());
    if (dim < -rank || dim >= rank) {
      throw new ShapeException(
          operation + ": " + Arrays.toString(x.shape()) + " has no dimension " + dim);
    }
    return Math.floorMod(dim, rank);
  }

  /** With leading axes of size one. */
  static DistributedTensor raised(DistributedTensor x, int rank) {
    return x.dim() >= rank ? x : raised(x.unsqueeze(0), rank);
  }

  public static DistributedTensor reshape(DistributedTensor x, long[] shape) {
    long[] before = x.shape();
    return GradientTape.record(
        Autograd.noGrad(() -> reshaped(x, shape)), x, grad -> grad.reshape(before));
  }

  private static DistributedTensor reshaped(DistributedTensor x, long[] shape) {
    Grid same = gridOf(x).reshaped(shape);
    Tensor local = localOf(x);
    if (local != null) {
      return Transfers.distribute(
          x.sparkSession(),
          local.reshape(shape),
          same == null ? Grid.ofRows(shape, x.dtype()) : same,
          x.device());
    }
    if (same != null) {
      return same.equals(gridOf(x)) ? x : BlockTasks.regrid(x, same);
    }
    if (!gridOf(x).isConsecutive()) {
      return reshape(Placement.into(x, Grid.ofRows(x.shape(), x.dtype())), shape);
    }
    Grid from = gridOf(x);
    Grid grid = Grid.ofRows(shape, x.dtype());
    DType dtype = x.dtype();
    return Shuffle.into(
        List.of(x),
        grid,
        dtype,
        built ->
            Shuffle.pieces(
                built.get(0),
                (number, blocks) ->
                    runs(grid, from.firstElement(from.index(number)), blocks[0].flatten())),
        (number, pieces, device) -> {
          List<Tensor> runs = new ArrayList<>();
          pieces.forEachRemaining(piece -> runs.add(piece._2()[0]));
          return new Tensor[] {Tensor.cat(runs).reshape(grid.shapeOf(grid.index(number)))};
        });
  }

  /** Cuts consecutive elements where the blocks of a consecutive grid end. */
  private static List<Tuple2<BlockIndex, Tensor[]>> runs(Grid grid, long first, Tensor flat) {
    List<Tuple2<BlockIndex, Tensor[]>> pieces = new ArrayList<>();
    for (long done = 0; done < flat.numel(); ) {
      BlockIndex index = grid.holding(first + done);
      long end = grid.firstElement(index) + Layout.of(grid.shapeOf(index)).count();
      long length = Math.min(flat.numel() - done, end - first - done);
      pieces.add(
          Shuffle.piece(
              new Tensor[] {flat.narrow(0, done, length)}, grid.number(index), first + done));
      done += length;
    }
    return pieces;
  }

  public static DistributedTensor permute(DistributedTensor x, int[] order) {
    int[] back = new int[order.length];
    IntStream.range(0, order.length).forEach(axis -> back[order[axis]] = axis);
    return GradientTape.record(permuted(x.detach(), order), x, grad -> permute(grad, back));
  }

  private static DistributedTensor permuted(DistributedTensor x, int[] order) {
    Grid from = gridOf(x);
    Grid grid = new Grid(picked(from.shape(), order), picked(from.blockShape(), order));
    int[] cut = Arrays.stream(order).filter(axis -> from.along(axis) > 1).toArray();
    Tensor local = localOf(x);
    if (local != null) {
      return Transfers.distribute(x.sparkSession(), local.permute(order), grid, x.device());
    }
    if (Arrays.equals(cut, Arrays.stream(cut).sorted().toArray())) {
      // The blocks keep their numbers.
      return BlockTasks.map(KernelKind.VIEW, x, grid, x.dtype(), block -> block.permute(order));
    }
    return Placement.move(
        x,
        grid,
        (number, blocks) ->
            Placement.cut(
                grid, picked(from.origin(from.index(number)), order), blocks[0].permute(order)));
  }

  private static long[] picked(long[] values, int[] order) {
    return Arrays.stream(order).mapToLong(axis -> values[axis]).toArray();
  }

  public static DistributedTensor cat(List<DistributedTensor> parts, int dim) {
    if (parts.isEmpty() || parts.get(0).dim() == 0) {
      throw new ShapeException("cat: needs at least one tensor, with at least one dimension");
    }
    DistributedTensor first = parts.get(0);
    int axis = axis("cat", first, dim);
    long[] offsets = new long[parts.size() + 1];
    DType promoted = first.dtype();
    for (int i = 0; i < parts.size(); i++) {
      DistributedTensor part = parts.get(i);
      if (part.dim() != first.dim()
          || !Arrays.equals(
              gridOf(part).with(axis, 0, 1).shape(), gridOf(first).with(axis, 0, 1).shape())) {
        throw new ShapeException(
            "cat: "
                + Arrays.toString(first.shape())
                + " and "
                + Arrays.toString(part.shape())
                + " differ outside dimension "
                + axis);
      }
      offsets[i + 1] = Math.addExact(offsets[i], part.size(axis));
      promoted = part.dtype() == promoted ? promoted : DType.promote(promoted, part.dtype());
    }
    DType dtype = promoted;
    Grid largest =
        gridOf(
            parts.stream().max(Comparator.comparingLong(DistributedTensor::numel)).orElseThrow());
    Grid grid = largest.lengthened(axis, offsets[parts.size()], dtype);
    DistributedTensor joined =
        Shuffle.into(
            parts,
            grid,
            dtype,
            built ->
                union(
                    IntStream.range(0, built.size())
                        .mapToObj(i -> shifted(built.get(i), grid, axis, offsets[i]))
                        .toList()),
            Placement.assembling(grid, dtype, false));
    return GradientTape.record(
        joined, parts, part -> grad -> grad.slice(axis, offsets[part], offsets[part + 1]));
  }

  /** In one RDD, since a chain of pairs would be as deep as there are parts. */
  private static JavaPairRDD<BlockIndex, Tensor[]> union(
      List<JavaPairRDD<BlockIndex, Tensor[]>> parts) {
    return JavaPairRDD.fromJavaRDD(
        parts
            .get(0)
            .context()
            .union(
                CollectionConverters.asScala(parts.stream().map(JavaPairRDD::rdd).toList())
                    .toList(),
                parts.get(0).classTag())
            .toJavaRDD());
  }

  private static JavaPairRDD<BlockIndex, Tensor[]> shifted(
      Lineage x, Grid grid, int axis, long offset) {
    Grid from = x.expression.grid;
    return Shuffle.pieces(
        x,
        (number, blocks) -> {
          long[] origin = from.origin(from.index(number));
          origin[axis] += offset;
          return Placement.cut(grid, origin, blocks[0]);
        });
  }
}
