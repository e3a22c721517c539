package kindling.backend.cuda;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import kindling.backend.Slide;
import kindling.backend.Strided;
import kindling.backend.Window;

/**
 * A convolution, or one of its gradients, as a matrix product for each group: the {@code
 * Convolution} of convolution.cuh. Nothing is unfolded. The kernel finds each element of a factor
 * where it lies.
 *
 * <pre>
 *                   rows      terms               columns             a         b
 * result            filters   channels and taps   images and places   weight    images
 * image gradient    channels  filters and taps    images and pixels   weight    upstream
 * weight gradient   filters   images and places   channels and taps   upstream  images
 * </pre>
 */
record ImplicitProduct(long groups, long rows, Side a, Side b, Lattice bColumns, Side out) {
  /**
   * A tensor, how far apart its rows and its groups lie, and its terms or else, for the output, its
   * columns. The factor b has no rows.
   */
  record Side(Strided data, long row, long group, Lattice lattice) {}

  /** The elements {@code first}, {@code first + step} and so on, of an axis. */
  record Run(long first, long step, long count) {
    static Run all(long count) {
      return new Run(0, 1, count);
    }
  }

  /** So many slices of a tensor, {@code stride} apart, and in each some elements of its planes. */
  record Lattice(Strided x, long slices, long stride, Run down, Run across) {
    /** The whole planes of {@code slices} positions of an axis. */
    static Lattice whole(Strided x, int axis, long slices) {
      return new Lattice(
          x, slices, x.layout().stride(axis), Run.all(x.size(2)), Run.all(x.size(3)));
    }

    long count() {
      return slices * down.count * across.count;
    }

    void describe(Launch launch) {
      long row = x.layout().stride(2);
      long column = x.layout().stride(3);
      launch.add(count()).divisor(down.count).divisor(across.count);
      launch
          .add(down.first * row + across.first * column)
          .add(stride)
          .add(down.step * row)
          .add(across.step * column);
      launch.add(down.first).add(down.step).add(across.first).add(across.step);
    }
  }

  static ImplicitProduct result(Strided images, Strided weight, Window window, Strided out) {
    long channels = weight.size(1);
    long groups = images.size(1) / channels;
    long filters = weight.size(0) / groups;
    return new ImplicitProduct(
        groups,
        filters,
        side(weight, 0, filters, Lattice.whole(weight, 1, channels)),
        side(images, 1, channels, taps(images, channels, window)),
        places(images, window, out),
        side(out, 1, filters, Lattice.whole(out, 0, out.size(0))));
  }

  static ImplicitProduct weightGradient(
      Strided images, Strided upstream, Window window, Strided out) {
    long channels = out.size(1);
    long groups = images.size(1) / channels;
    long filters = out.size(0) / groups;
    return new ImplicitProduct(
        groups,
        filters,
        side(upstream, 1, filters, Lattice.whole(upstream, 0, upstream.size(0))),
        side(images, 1, channels, places(images, window, upstream)),
        taps(images, channels, window),
        side(out, 0, filters, Lattice.whole(out, 1, channels)));
  }

  /**
   * Under a stride, pixels differ in the taps that reach them. Each set of pixels with the same
   * taps has a product of its own, which may have no terms, and none multiplies by zeros.
   */
  static List<ImplicitProduct> imageGradient(
      Strided upstream, Strided weight, Window window, Strided out) {
    long channels = weight.size(1);
    long groups = out.size(1) / channels;
    long filters = weight.size(0) / groups;
    long filter = weight.layout().stride(0);
    List<ImplicitProduct> products = new ArrayList<>();
    for (Phase down : Phase.all(window.down(), out.size(2))) {
      for (Phase across : Phase.all(window.across(), out.size(3))) {
        Lattice taps = new Lattice(weight, filters, filter, down.taps, across.taps);
        products.add(
            new ImplicitProduct(
                groups,
                channels,
                new Side(weight, weight.layout().stride(1), filters * filter, taps),
                side(
                    upstream,
                    1,
                    filters,
                    new Lattice(
                        upstream, filters, upstream.layout().stride(1), down.back, across.back)),
                new Lattice(
                    upstream, out.size(0), upstream.layout().stride(0), down.places, across.places),
                side(
                    out,
                    1,
                    channels,
                    new Lattice(
                        out, out.size(0), out.layout().stride(0), down.pixels, across.pixels))));
      }
    }
    return products;
  }

  /**
   * Some pixels of an axis, a stride apart, and the taps that reach them. Pixel i is under tap j of
   * the window at the sum of element i of {@code places} and element j of {@code back}.
   */
  private record Phase(Run pixels, Run taps, Run places, Run back) {
    static List<Phase> all(Slide slide, long length) {
      return LongStream.range(0, Math.min(slide.stride(), length))
          .mapToObj(first -> of(slide, length, first))
          .toList();
    }

    static Phase of(Slide slide, long length, long first) {
      long stride = slide.stride();
      long[] taps =
          LongStream.range(0, slide.size())
              .filter(tap -> (first - slide.element(0, tap)) % stride == 0)
              .toArray();
      long tap = taps.length == 0 ? 0 : taps[0];
      long step = taps.length < 2 ? 0 : taps[1] - tap;
      long pixels = Launch.ceilDiv(length - first, stride);
      return new Phase(
          new Run(first, stride, pixels),
          new Run(tap, step, taps.length),
          new Run((first - slide.element(0, tap)) / stride, 1, pixels),
          new Run(0, -step * slide.dilation() / stride, taps.length));
    }
  }

  /** A tensor in which each group has {@code count} positions of an axis. */
  private static Side side(Strided x, int axis, long count, Lattice lattice) {
    return new Side(x, x.layout().stride(axis), count * x.layout().stride(axis), lattice);
  }

  private static Lattice taps(Strided images, long channels, Window window) {
    Slide down = window.down();
    Slide across = window.across();
    return new Lattice(
        images,
        channels,
        images.layout().stride(1),
        new Run(0, down.dilation(), down.size()),
        new Run(0, across.dilation(), across.size()));
  }

  /** The first tap of each window that has a place in {@code result}. */
  private static Lattice places(Strided images, Window window, Strided result) {
    Slide down = window.down();
    Slide across = window.across();
    return new Lattice(
        images,
        images.size(0),
        images.layout().stride(0),
        new Run(-down.padding(), down.stride(), result.size(2)),
        new Run(-across.padding(), across.stride(), result.size(3)));
  }

  long terms() {
    return a.lattice.count();
  }

  long columns() {
    return bColumns.count();
  }
}
