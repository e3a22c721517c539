package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;

import java.io.Serializable;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import kindling.DType;
import kindling.Device;
import kindling.ShapeException;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.tensor.IndexedValues;
import kindling.tensor.Tensor;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * Takes the positions of an axis that a local index names. Equal selections are one object, so a
 * loop sorts and sends its index once, and the driver keeps one copy.
 */
public final class IndexSelection {
  private static final Map<IndexSelection, WeakReference<IndexSelection>> IN_USE =
      new WeakHashMap<>();

  private final SparkSession spark;
  private final long[] positions;
  private final long blockSize;
  private @Nullable Broadcast<long[][]> plan;

  private IndexSelection(SparkSession spark, long[] positions, long blockSize) {
    this.spark = spark;
    this.positions = positions;
    this.blockSize = blockSize;
  }

  private IndexSelection interned() {
    synchronized (IN_USE) {
      IndexSelection known = IN_USE.computeIfAbsent(this, WeakReference::new).get();
      return known == null ? this : known;
    }
  }

  public static DistributedTensor select(DistributedTensor x, int dim, Tensor index) {
    int axis = Reshaping.axis("indexSelect", x, dim);
    IndexSelection selection =
        new IndexSelection(x.sparkSession(), checked(x, axis, index), gridOf(x).blockSize(axis))
            .interned();
    Routes routes =
        new Routes(gridOf(x), gridOf(x).lengthened(axis, index.numel(), x.dtype()), axis);
    DistributedTensor out =
        Shuffle.into(
            List.of(x),
            routes.result(),
            x.dtype(),
            built -> {
              Broadcast<long[][]> plan = selection.plan();
              return Shuffle.pieces(
                  built.get(0),
                  selection.sources(routes.source(), axis),
                  (number, blocks) ->
                      routes.take(number, blocks[0], plan.value()[1], plan.value()[2]));
            },
            (number, pieces, device) -> new Tensor[] {routes.ordered(pieces)});
    return GradientTape.record(out, x, grad -> selection.scattered(routes, grad));
  }

  /** Zeros of the input's shape, to which each slice is added where it was taken. */
  private DistributedTensor scattered(Routes routes, DistributedTensor values) {
    DType dtype = values.dtype();
    return Shuffle.into(
        List.of(Placement.into(values, routes.result())),
        routes.source(),
        dtype,
        built -> {
          Broadcast<long[][]> shared = plan();
          return Shuffle.pieces(
              built.get(0),
              (number, blocks) -> routes.giveBack(number, blocks[0], shared.value()[0]));
        },
        (number, pieces, device) -> new Tensor[] {routes.added(number, pieces, dtype)});
  }

  private static long[] checked(DistributedTensor x, int axis, Tensor index) {
    String subject = "indexSelect: " + Arrays.toString(x.shape());
    if (x.dim() == 0
        || index.dim() > 1
        || index.dtype().isFloatingPoint()
        || index.dtype() == DType.BOOL) {
      throw new ShapeException(
          subject
              + " needs a dimension, and a vector of integers; the index is "
              + index.dtype()
              + " "
              + Arrays.toString(index.shape()));
    }
    long[] positions = index.toLongArray();
    long size = x.size(axis);
    for (long position : positions) {
      if (position < 0 || position >= size) {
        throw new ShapeException(
            subject
                + ": index "
                + position
                + " is out of range for size "
                + size
                + " of dimension "
                + axis);
      }
    }
    return positions;
  }

  /** The positions; their places in the index, by source block; and the positions in that order. */
  private synchronized Broadcast<long[][]> plan() {
    if (plan == null) {
      Tensor wanted = Tensor.wrap(positions);
      // Stable, so that the places of one source block stay in order.
      Tensor places = wanted.floorDivide(blockSize).argsort(0);
      plan =
          Transfers.broadcast(
              spark,
              new long[][] {
                positions, places.toLongArray(), wanted.gather(0, places).toLongArray()
              });
    }
    return plan;
  }

  private BitSet sources(Grid grid, int axis) {
    BitSet named = new BitSet();
    for (long position : positions) {
      named.set((int) (position / blockSize));
    }
    return grid.blocksAt(axis, named::get);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof IndexSelection selection
        && selection.spark.equals(spark)
        && selection.blockSize == blockSize
        && Arrays.equals(selection.positions, positions);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(positions);
  }

  /** How slices travel between the two grids. A piece is some slices, and where each belongs. */
  private record Routes(Grid source, Grid result, int axis) implements Serializable {
    /** What each block of the result takes from this one. */
    List<Tuple2<BlockIndex, Tensor[]>> take(
        int number, Tensor block, long[] places, long[] sources) {
      BlockIndex index = source.index(number);
      long low = source.origin(index)[axis];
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
        long target = places[first] / result.blockSize(axis);
        while (next < sources.length
            && sources[next] < end
            && places[next] / result.blockSize(axis) == target) {
          next++;
        }
        Tensor rows =
            Tensor.wrap(Arrays.copyOfRange(sources, first, next)).sub(low).to(block.device());
        Tensor[] piece = {
          block.indexSelect(axis, rows), Tensor.wrap(Arrays.copyOfRange(places, first, next))
        };
        pieces.add(
            Shuffle.piece(
                piece, result.number(index.withCoordinate(axis, target)), index.get(axis)));
      }
      return pieces;
    }

    Tensor ordered(Iterator<Tuple2<BlockIndex, Tensor[]>> pieces) {
      List<Tensor> slices = new ArrayList<>();
      List<Tensor> places = new ArrayList<>();
      pieces.forEachRemaining(
          piece -> {
            slices.add(piece._2()[0]);
            places.add(piece._2()[1]);
          });
      return Tensor.cat(slices, axis).indexSelect(axis, Tensor.cat(places).argsort(0));
    }

    /** What each block of the source gets from this one of the result. */
    List<Tuple2<BlockIndex, Tensor[]>> giveBack(int number, Tensor block, long[] positions) {
      BlockIndex index = result.index(number);
      Tensor own = Tensor.wrap(positions).narrow(0, result.origin(index)[axis], block.size(axis));
      IndexedValues byBlock = own.floorDivide(source.blockSize(axis)).sort(0);
      long[] targets = byBlock.values().toLongArray();
      List<Tuple2<BlockIndex, Tensor[]>> pieces = new ArrayList<>();
      for (int next = 0; next < targets.length; ) {
        int first = next;
        while (next < targets.length && targets[next] == targets[first]) {
          next++;
        }
        Tensor places = byBlock.indices().narrow(0, first, next - first);
        Tensor[] piece = {
          block.indexSelect(axis, places.to(block.device())),
          own.indexSelect(0, places).remainder(source.blockSize(axis))
        };
        pieces.add(
            Shuffle.piece(
                piece, source.number(index.withCoordinate(axis, targets[first])), index.get(axis)));
      }
      return pieces;
    }

    /** Pieces are added in batches as large as the block, since each addition copies the block. */
    Tensor added(int number, Iterator<Tuple2<BlockIndex, Tensor[]>> pieces, DType dtype) {
      DType wide = Products.accumulated(dtype);
      Tensor sum = Tensor.on(Device.CPU, wide).zeros(source.shapeOf(source.index(number)));
      while (pieces.hasNext()) {
        List<Tensor> slices = new ArrayList<>();
        List<Tensor> rows = new ArrayList<>();
        for (long taken = 0; pieces.hasNext() && taken < sum.size(axis); ) {
          Tensor[] piece = pieces.next()._2();
          slices.add(piece[0]);
          rows.add(piece[1]);
          taken += piece[1].numel();
        }
        sum = sum.indexAdd(axis, Tensor.cat(rows), Tensor.cat(slices, axis).to(wide));
      }
      return sum.to(dtype);
    }
  }
}
