package kindling.spark.tensor;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.Device;
import kindling.Layout;
import kindling.ShapeException;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorMemory;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.broadcast.Broadcast;
import scala.Tuple2;
import scala.jdk.javaapi.CollectionConverters;

/** The operations that move elements and change none. */
final class Reshaping {
  private Reshaping() {}

  /** A view of one element with this tensor's shape, on which Tensor checks a call and sizes it. */
  static Tensor phantom(DistributedTensor x) {
    return Tensor.on(Device.CPU, x.dtype()).zeros().expand(x.shape());
  }

  static int axis(String operation, DistributedTensor x, int dim) {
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

  static DistributedTensor reshape(DistributedTensor x, long[] shape) {
    Grid same = x.grid.reshaped(shape);
    if (x.local != null) {
      return Transfers.distribute(
          x.spark,
          x.local.reshape(shape),
          same == null ? Grid.ofRows(shape, x.dtype()) : same,
          x.device);
    }
    if (same != null) {
      return same.equals(x.grid) ? x : BlockTasks.regrid(x, same);
    }
    if (!x.grid.isConsecutive()) {
      return reshape(Placement.into(x, Grid.ofRows(x.shape(), x.dtype())), shape);
    }
    Grid from = x.grid;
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

  static DistributedTensor permute(DistributedTensor x, int[] order) {
    Grid from = x.grid;
    Grid grid = new Grid(picked(from.shape(), order), picked(from.blockShape(), order));
    int[] cut = Arrays.stream(order).filter(axis -> from.along(axis) > 1).toArray();
    if (x.local != null) {
      return Transfers.distribute(x.spark, x.local.permute(order), grid, x.device);
    }
    if (Arrays.equals(cut, Arrays.stream(cut).sorted().toArray())) {
      // The blocks keep their numbers.
      return BlockTasks.map(x, grid, x.dtype(), block -> block.permute(order));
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

  /** Takes {@code length} positions of an axis from {@code start} on, {@code step} apart. */
  static DistributedTensor slice(
      DistributedTensor x, int axis, long start, long length, long step) {
    Grid from = x.grid;
    Grid grid = from.with(axis, length, from.blockSize(axis));
    BlockTasks.Kernel<Tuple2<long[], Tensor>> taken =
        (number, blocks) -> {
          long[] origin = from.origin(from.index(number));
          long low = origin[axis];
          long high = low + blocks[0].size(axis) - 1;
          // The first and last of the result's positions that lie in this block.
          long first = Math.max(0, -Math.floorDiv(start - (step > 0 ? low : high), step));
          long last = Math.min(length - 1, Math.floorDiv((step > 0 ? high : low) - start, step));
          origin[axis] = first;
          long count = Math.max(0, last - first + 1);
          return new Tuple2<>(
              origin,
              TensorMemory.steppedView(blocks[0], axis, start + first * step - low, count, step));
        };
    if (from.along(axis) == 1 && length > 0) {
      return BlockTasks.zip(
          List.of(x), grid, x.dtype(), () -> (number, blocks) -> taken.apply(number, blocks)._2());
    }
    return Placement.move(
        x,
        grid,
        (number, blocks) -> {
          Tuple2<long[], Tensor> box = taken.apply(number, blocks);
          return Placement.cut(grid, box._1(), box._2());
        });
  }

  static DistributedTensor cat(List<DistributedTensor> parts, int dim) {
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
              part.grid.with(axis, 0, 1).shape(), first.grid.with(axis, 0, 1).shape())) {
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
        parts.stream().max(Comparator.comparingLong(DistributedTensor::numel)).orElseThrow().grid;
    Grid grid = largest.lengthened(axis, offsets[parts.size()], dtype);
    return Shuffle.into(
        parts,
        grid,
        dtype,
        built ->
            union(
                IntStream.range(0, built.size())
                    .mapToObj(i -> shifted(built.get(i), grid, axis, offsets[i]))
                    .toList()),
        Placement.assembling(grid, dtype, false));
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

  static DistributedTensor indexSelect(DistributedTensor x, int dim, Tensor index) {
    int axis = axis("indexSelect", x, dim);
    if (x.dim() == 0
        || index.dim() > 1
        || index.dtype().isFloatingPoint()
        || index.dtype() == DType.BOOL) {
      throw new ShapeException(
          "indexSelect: "
              + Arrays.toString(x.shape())
              + " needs a dimension, and a vector of integers; the index is "
              + index.dtype()
              + " "
              + Arrays.toString(index.shape()));
    }
    Tensor wanted = Tensor.of(index.toLongArray());
    for (long position : wanted.toLongArray()) {
      if (position < 0 || position >= x.size(axis)) {
        throw new ShapeException(
            "indexSelect: "
                + Arrays.toString(x.shape())
                + ": index "
                + position
                + " is out of range for size "
                + x.size(axis)
                + " of dimension "
                + axis);
      }
    }
    Grid from = x.grid;
    Grid grid = from.lengthened(axis, wanted.numel(), x.dtype());
    DType dtype = x.dtype();
    return Shuffle.into(
        List.of(x),
        grid,
        dtype,
        built -> {
          // Stable, so that the places of one source block stay in order.
          Tensor places = wanted.floorDivide(from.blockSize(axis)).argsort(0);
          Broadcast<long[][]> plan =
              Transfers.broadcast(
                  built.get(0).expression.spark,
                  new long[][] {places.toLongArray(), wanted.gather(0, places).toLongArray()});
          return Shuffle.pieces(
              built.get(0),
              (number, blocks) ->
                  selected(
                      from,
                      grid,
                      axis,
                      from.index(number),
                      blocks[0],
                      plan.value()[0],
                      plan.value()[1]));
        },
        (number, pieces, device) -> {
          List<Tensor> slices = new ArrayList<>();
          List<Tensor> places = new ArrayList<>();
          pieces.forEachRemaining(
              piece -> {
                slices.add(piece._2()[0]);
                places.add(piece._2()[1]);
              });
          return new Tensor[] {
            Tensor.cat(slices, axis).indexSelect(axis, Tensor.cat(places).argsort(0))
          };
        });
  }

  /** What each block of the result takes from this one, and the places where it goes. */
  private static List<Tuple2<BlockIndex, Tensor[]>> selected(
      Grid from,
      Grid grid,
      int axis,
      BlockIndex index,
      Tensor block,
      long[] places,
      long[] sources) {
    long low = from.origin(index)[axis];
    int next = 0;
    for (int high = sources.length; next < high; ) {
      int middle = (next + high) >>> 1;
      if (sources[middle] < low) {
        next = middle + 1;
      } else {
        high = middle;
      }
    }
    List<Tuple2<BlockIndex, Tensor[]>> pieces = new ArrayList<>();
    long end = low + block.size(axis);
    while (next < sources.length && sources[next] < end) {
      int first = next;
      long target = places[first] / grid.blockSize(axis);
      while (next < sources.length
          && sources[next] < end
          && places[next] / grid.blockSize(axis) == target) {
        next++;
      }
      Tensor rows = Tensor.of(Arrays.copyOfRange(sources, first, next)).sub(low).to(block.device());
      Tensor[] piece = {
        block.indexSelect(axis, rows), Tensor.of(Arrays.copyOfRange(places, first, next))
      };
      pieces.add(Shuffle.piece(piece, grid.number(index.with(axis, target)), index.get(axis)));
    }
    return pieces;
  }
}
