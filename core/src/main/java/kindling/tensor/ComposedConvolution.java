package kindling.tensor;

import kindling.Layout;
import kindling.backend.Backend;
import kindling.backend.Binary;
import kindling.backend.Reduce;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import kindling.backend.Window;
import org.jspecify.annotations.Nullable;

/**
 * What stands in for a backend's convolution kernels: unfold, fold and matrix products, on a few
 * images at a time.
 */
final class ComposedConvolution {
  /** The most elements that are unfolded at once, unless one image has more. */
  private static final long CHUNK_ELEMENTS = 1 << 21;

  private final Window window;
  private final long batch;
  private final long channels;
  private final long positions;

  /** Work on some images, with room for their {@code [images, channels, taps, positions]}. */
  @FunctionalInterface
  private interface Chunk {
    void run(long first, long count, Strided columns);
  }

  ComposedConvolution(Window window, long[] imageShape, long[] resultShape) {
    this.window = window;
    batch = imageShape[0];
    channels = imageShape[1];
    positions = resultShape[2] * resultShape[3];
  }

  void convolve(Strided images, Strided weight, @Nullable Strided bias, Strided out) {
    Backend backend = out.backend();
    Strided filters = filters(weight);
    long groups = filters.size(0);
    Strided shifts = bias == null ? null : reshaped(bias, groups, filters.size(1), 1);
    forEachChunk(
        weight,
        (first, count, columns) -> {
          Strided result = matrices(out.slice(0, first, count, 1), groups);
          backend.windows().unfold(images.slice(0, first, count, 1), window, columns);
          backend.gemm(
              repeated(filters, count),
              matrices(columns, groups),
              shifts == null ? null : shifts.expand(result.layout().shape()),
              result);
        });
  }

  void imageGradient(Strided upstream, Strided weight, Strided out) {
    Backend backend = out.backend();
    Strided turned = filters(weight).permute(0, 2, 1);
    long groups = turned.size(0);
    Strided maps = matrices(upstream, groups);
    forEachChunk(
        weight,
        (first, count, columns) -> {
          backend.gemm(
              repeated(turned, count),
              maps.slice(0, first, count, 1),
              null,
              matrices(columns, groups));
          backend.windows().fold(columns, window, out.slice(0, first, count, 1));
        });
  }

  void weightGradient(Strided images, Strided upstream, Strided out) {
    Backend backend = out.backend();
    Strided total = filters(out);
    long groups = total.size(0);
    Strided maps = matrices(upstream, groups);
    backend.fill(Scalar.of(0), total);
    forEachChunk(
        out,
        (first, count, columns) -> {
          Strided terms = backend.allocate(out.dtype(), repeated(total, count).layout().shape());
          Strided sum = backend.allocate(out.dtype(), total.layout().shape());
          backend.windows().unfold(images.slice(0, first, count, 1), window, columns);
          backend.gemm(
              maps.slice(0, first, count, 1),
              matrices(columns, groups).permute(0, 1, 3, 2),
              null,
              terms);
          backend.reduce(Reduce.SUM, terms, 0, 1, sum);
          backend.map(Binary.ADD, total, sum, total);
          terms.storage().release();
          sum.storage().release();
        });
  }

  private void forEachChunk(Strided weight, Chunk chunk) {
    long[] shape = {1, channels, window.taps(), positions};
    long perImage = Math.max(Layout.of(shape).count(), weight.count());
    long most = Math.min(batch, Math.max(1, CHUNK_ELEMENTS / perImage));
    Strided columns = weight.backend().allocate(weight.dtype(), Shapes.with(shape, 0, most));
    for (long first = 0; first < batch; first += most) {
      long count = Math.min(most, batch - first);
      chunk.run(first, count, columns.slice(0, 0, count, 1));
    }
    columns.storage().release();
  }

  /** A weight as a matrix for each group, with a row for each filter. */
  private Strided filters(Strided weight) {
    long groups = channels / weight.size(1);
    return reshaped(weight, groups, weight.size(0) / groups, weight.count(1, 4));
  }

  /** Columns or results as a matrix for each image and group, with a column for each position. */
  private Strided matrices(Strided x, long groups) {
    return reshaped(x, x.size(0), groups, x.count(1, 4) / groups / positions, positions);
  }

  private static Strided repeated(Strided x, long count) {
    return x.expand(Shapes.inserted(x.layout().shape(), 0, count));
  }

  private static Strided reshaped(Strided x, long... shape) {
    return new Tensor(x).reshape(shape).data;
  }
}
