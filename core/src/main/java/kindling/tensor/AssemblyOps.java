package kindling.tensor;

import static kindling.tensor.Tape.record;

import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import kindling.backend.Scalar;
import kindling.backend.Strided;

/** Splitting a tensor into views, and making new tensors from its parts. */
public sealed interface AssemblyOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  /** Chunks of the first dimension. */
  default List<Tensor> chunk(int chunks) {
    return chunk(chunks, 0);
  }

  /**
   * Views of one size but for the last. As in PyTorch that size is rounded up, so there may be
   * fewer than asked for.
   */
  default List<Tensor> chunk(int chunks, int dim) {
    Tensor x = self();
    int axis = Shapes.axis("chunk", x, dim);
    if (chunks <= 0) {
      throw Shapes.error("chunk", x, "the number of chunks must be positive, not " + chunks);
    }
    long size = x.size(axis);
    return size == 0
        ? Joins.split("chunk", x, axis, new long[chunks])
        : Joins.splitEvenly("chunk", x, axis, (size - 1) / chunks + 1);
  }

  /** Splits the first dimension. */
  default List<Tensor> split(long size) {
    return split(size, 0);
  }

  /** Views of {@code size} positions each; the last may have fewer. */
  default List<Tensor> split(long size, int dim) {
    Tensor x = self();
    int axis = Shapes.axis("split", x, dim);
    if (size < 0 || (size == 0 && x.size(axis) > 0)) {
      throw Shapes.error("split", x, "the size of a part must be positive, not " + size);
    }
    return x.size(axis) == 0
        ? Joins.split("split", x, axis, new long[1])
        : Joins.splitEvenly("split", x, axis, size);
  }

  /** Splits the first dimension. */
  default List<Tensor> split(long[] sizes) {
    return split(sizes, 0);
  }

  /** A view for each of the sizes, which must add up to the dimension's. */
  default List<Tensor> split(long[] sizes, int dim) {
    Tensor x = self();
    int axis = Shapes.axis("split", x, dim);
    long left = x.size(axis);
    for (int i = 0; i < sizes.length && left >= 0; i++) {
      left = sizes[i] < 0 ? -1 : left - sizes[i];
    }
    if (left != 0) {
      throw Shapes.error(
          "split", x, Arrays.toString(sizes) + " must be sizes that add up to dimension " + dim);
    }
    return Joins.split("split", x, axis, sizes);
  }

  /**
   * A view of each position of a dimension, without that dimension: the reverse of {@link
   * Tensor#stack}. Its gradient costs far less than that of a {@code select} for each position.
   */
  default List<Tensor> unbind(int dim) {
    int axis = Shapes.axis("unbind", self(), dim);
    return Joins.splitEvenly("unbind", self(), axis, 1).stream()
        .map(part -> part.squeeze(axis))
        .toList();
  }

  /** Tiles copies of the whole tensor. Counts beyond its dimensions add leading ones. */
  default Tensor repeat(long... repeats) {
    Tensor x = self();
    int added = repeats.length - x.dim();
    if (added < 0 || Arrays.stream(repeats).anyMatch(count -> count < 0)) {
      throw Shapes.error(
          "repeat", x, Arrays.toString(repeats) + " needs a count of 0 or more for each dimension");
    }
    LongStream.Builder tile = LongStream.builder();
    LongStream.Builder tiles = LongStream.builder();
    long[] shape = new long[repeats.length];
    double span = 1;
    for (int axis = 0; axis < shape.length; axis++) {
      long size = axis < added ? 1 : x.size(axis - added);
      if (repeats[axis] != 1) {
        tile.add(1);
        tiles.add(repeats[axis]);
      }
      if (size != 1) {
        tile.add(size);
        tiles.add(size);
      }
      shape[axis] = size * repeats[axis];
      span = span * Math.max(1, size) * Math.max(1, repeats[axis]);
    }
    if (span >= 0x1p63) {
      throw Shapes.error("repeat", x, Arrays.toString(repeats) + " gives over 2^63 elements");
    }
    return x.reshape(tile.build().toArray()).expand(tiles.build().toArray()).copy().view(shape);
  }

  /** Rolls the elements in row-major order, as if the tensor were flat. */
  default Tensor roll(long shift) {
    return self().flatten().roll(shift, 0).view(self().shape());
  }

  /** A copy moved {@code shift} positions up a dimension; what leaves one end enters the other. */
  default Tensor roll(long shift, int dim) {
    Tensor x = self();
    int axis = Shapes.axis("roll", x, dim);
    long size = x.size(axis);
    long moved = size == 0 ? 0 : Math.floorMod(shift, size);
    Strided out = x.data.backend().allocate(x.dtype(), x.shape());
    long rest = size - moved;
    out.backend().copy(x.data.slice(axis, 0, rest, 1), out.slice(axis, moved, rest, 1));
    out.backend().copy(x.data.slice(axis, rest, moved, 1), out.slice(axis, 0, moved, 1));
    return record("roll", new Tensor(out), x, grad -> grad.roll(-moved, axis));
  }

  /** Rolls each of the dimensions by its own shift. */
  default Tensor roll(long[] shifts, int[] dims) {
    if (shifts.length == 0 || shifts.length != dims.length) {
      throw Shapes.error(
          "roll",
          self(),
          Arrays.toString(shifts) + " must give one shift for each of " + Arrays.toString(dims));
    }
    Tensor rolled = self();
    for (int i = 0; i < dims.length; i++) {
      rolled = rolled.roll(shifts[i], dims[i]);
    }
    return rolled;
  }

  /**
   * Adds a border of zeros. The widths are in PyTorch's order: before and after the last dimension,
   * then before and after the one before it, and so on. A negative width crops.
   */
  default Tensor pad(long... widths) {
    return pad(widths, 0);
  }

  /** Like {@link #pad(long...)}, with a border of this value. */
  default Tensor pad(long[] widths, double value) {
    return new Borders(self(), widths).constant(Scalar.of(value));
  }

  default Tensor pad(long[] widths, long value) {
    return new Borders(self(), widths).constant(Scalar.of(value));
  }

  /** Like {@link #pad(long...)}, with a border that the mode fills. */
  default Tensor pad(long[] widths, PadMode mode) {
    return switch (mode) {
      case CONSTANT -> pad(widths);
      case REFLECT, REPLICATE -> new Borders(self(), widths).fromEdges(mode);
    };
  }

  /** A copy with zeros below the main diagonal of the last two dimensions. */
  default Tensor triu() {
    return triu(0);
  }

  /** A copy with zeros below a diagonal. Positive ones lie above the main diagonal. */
  default Tensor triu(long diagonal) {
    return Masks.triangle("triu", self(), diagonal, true);
  }

  /** A copy with zeros above the main diagonal of the last two dimensions. */
  default Tensor tril() {
    return tril(0);
  }

  /** A copy with zeros above a diagonal. Positive ones lie above the main diagonal. */
  default Tensor tril(long diagonal) {
    return Masks.triangle("tril", self(), diagonal, false);
  }
}
