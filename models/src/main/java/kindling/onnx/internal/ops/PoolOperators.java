package kindling.onnx.internal.ops;

import static kindling.onnx.internal.ops.ConvolutionOperators.THREE_AXES;
import static kindling.onnx.internal.ops.Operator.several;
import static kindling.onnx.internal.ops.Operator.single;
import static kindling.onnx.internal.ops.Operator.tuned;
import static kindling.onnx.internal.ops.Operator.unary;
import static kindling.onnx.internal.ops.SlicingOperators.padded;

import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.tensor.Pool;
import kindling.tensor.Tensor;

/** Pooling, and the operators that spread windows out again. */
final class PoolOperators {
  private PoolOperators() {}

  static List<Operator> all() {
    return List.of(
        several("MaxPool", 8, 1, 1, 2, PoolOperators::maxPool).limited(THREE_AXES),
        tuned("AveragePool", 7, PoolOperators::averagePool).limited(THREE_AXES),
        tuned(
                "LpPool",
                11,
                node -> {
                  WindowGeometry given = read(node);
                  boolean ceil = node.flag("ceil_mode", false);
                  long p = node.whole("p", 2);
                  return x -> {
                    WindowGeometry window = given.over(x);
                    return padded(x.abs().pow(p), window.before(), reach(window, x, ceil), 0)
                        .windowSum(pool(window))
                        .pow(1.0 / (double) p);
                  };
                })
            .limited(THREE_AXES),
        unary("GlobalAveragePool", 1, x -> global(x, flat -> flat.mean(2))),
        unary("GlobalMaxPool", 1, x -> global(x, flat -> flat.max(2).values())),
        tuned(
            "GlobalLpPool",
            2,
            node -> {
              double p = (double) node.whole("p", 2);
              return x -> global(x, flat -> flat.norm(p, 2));
            }),
        single("MaxUnpool", 9, 2, 3, PoolOperators::maxUnpool).limited(THREE_AXES),
        single("Col2Im", 18, 3, 3, PoolOperators::col2Im).limited(THREE_AXES));
  }

  private static WindowGeometry read(NodeSettings node) {
    WindowGeometry given = WindowGeometry.read(node);
    return given.sized(given.kernel());
  }

  private static Pool pool(WindowGeometry window) {
    return Pool.of(window.kernel()).stride(window.strides()).dilation(window.dilations());
  }

  /** Whether PyTorch's pooling can pad like this. */
  private static boolean isUsual(WindowGeometry window) {
    return window.isSymmetric()
        && IntStream.range(0, window.axes())
            .allMatch(axis -> 2 * window.before()[axis] <= window.kernel()[axis]);
  }

  /** The padding after each axis up to the end of the last window, which must not start in it. */
  private static long[] reach(WindowGeometry window, Tensor x, boolean ceil) {
    return window.perAxis(
        axis -> {
          long stride = window.strides()[axis];
          long filled = x.size(axis + 2) + window.before()[axis];
          long last =
              Math.floorDiv(
                      filled + window.after()[axis] - window.span(axis) + (ceil ? stride - 1 : 0),
                      stride)
                  * stride;
          return Math.max(
              0, (ceil && last >= filled ? last - stride : last) + window.span(axis) - filled);
        });
  }

  private static Tensor global(Tensor x, UnaryOperator<Tensor> reduction) {
    Dims.requireRank(x, 3, 64);
    return reduction
        .apply(x.flatten(2))
        .reshape(Dims.joined(Dims.sizes(x, 0, 2), Dims.filled(x.dim() - 2, 1)));
  }

  private static NodeKernel maxPool(NodeSettings node) {
    WindowGeometry given = read(node);
    boolean ceil = node.flag("ceil_mode", false);
    boolean columnMajor = node.flag("storage_order", false);
    boolean givesIndices = node.wants(1);
    return in -> {
      Tensor x = in.peek(0).dtype().isFloatingPoint() ? in.peek(0) : in.peek(0).to(DType.F32);
      WindowGeometry window = given.over(x);
      Tensor y =
          isUsual(window)
              ? largest(x, pool(window).padding(window.before()).ceilMode(ceil))
              : largest(
                  padded(x, window.before(), reach(window, x, ceil), Double.NEGATIVE_INFINITY),
                  pool(window));
      return Arrays.asList(
          y.to(in.peek(0).dtype()),
          givesIndices ? indices(x.detach(), window, ceil, columnMajor) : null);
    };
  }

  private static Tensor largest(Tensor x, Pool pool) {
    return x.dim() == 3 ? x.maxPool1d(pool) : x.dim() == 4 ? x.maxPool2d(pool) : x.maxPool3d(pool);
  }

  /** Where each window's largest element lies in the flattened input. */
  private static Tensor indices(
      Tensor x, WindowGeometry window, boolean ceil, boolean columnMajor) {
    int[] order =
        IntStream.range(0, x.dim())
            .map(axis -> columnMajor && axis >= 2 ? x.dim() + 1 - axis : axis)
            .toArray();
    Tensor places = Dims.positions(x.numel(), x).reshape(x.permute(order).shape()).permute(order);
    long[] after = reach(window, x, ceil);
    Tensor best =
        patches(padded(x, window.before(), after, Double.NEGATIVE_INFINITY), window)
            .argmax(-1, true);
    return patches(padded(places, window.before(), after, -1), window).gather(-1, best).squeeze(-1);
  }

  /** Each window's elements, along a new last axis. */
  private static Tensor patches(Tensor x, WindowGeometry window) {
    Tensor patches = x;
    for (int axis = 0; axis < window.axes(); axis++) {
      patches =
          patches
              .unfold(axis + 2, window.span(axis), window.strides()[axis])
              .slice(-1, 0, window.span(axis), window.dilations()[axis]);
    }
    return patches.flatten(x.dim());
  }

  private static UnaryOperator<Tensor> averagePool(NodeSettings node) {
    WindowGeometry given = read(node);
    boolean ceil = node.flag("ceil_mode", false);
    boolean countsPadding = node.flag("count_include_pad", false);
    return x -> {
      WindowGeometry window = given.over(x);
      if (isUsual(window)
          && Arrays.stream(window.dilations()).allMatch(dilation -> dilation == 1)) {
        Pool pool =
            Pool.of(window.kernel())
                .stride(window.strides())
                .padding(window.before())
                .ceilMode(ceil)
                .countIncludePad(countsPadding);
        return x.dim() == 3
            ? x.avgPool1d(pool)
            : x.dim() == 4 ? x.avgPool2d(pool) : x.avgPool3d(pool);
      }
      long[] reach = reach(window, x, ceil);
      Tensor counted =
          padded(
              Tensor.on(x.device(), x.dtype()).ones(Dims.sizesFrom(x, 2)),
              window.before(),
              window.after(),
              countsPadding ? 1 : 0);
      Tensor counts =
          padded(
                  counted,
                  new long[window.axes()],
                  window.perAxis(axis -> reach[axis] - window.after()[axis]),
                  0)
              .windowSum(pool(window));
      return padded(x, window.before(), reach, 0).windowSum(pool(window)).div(counts);
    };
  }

  /**
   * The indices count within the shape that the attributes imply, and a larger output is padded.
   */
  private static Function<Operands, Tensor> maxUnpool(NodeSettings node) {
    WindowGeometry window = read(node);
    return in -> {
      Tensor x = in.get(0);
      Dims.requireRank(x, window.axes() + 2, window.axes() + 2);
      long[] sizes =
          window.perAxis(
              axis ->
                  (x.size(axis + 2) - 1) * window.strides()[axis]
                      + window.span(axis)
                      - window.before()[axis]
                      - window.after()[axis]);
      long[] shape = Dims.joined(Dims.sizes(x, 0, 2), sizes);
      Tensor y =
          Tensor.on(x.device(), x.dtype())
              .zeros(Dims.count(shape))
              .scatter(0, in.get(1).flatten(), x.flatten())
              .reshape(shape);
      long[] wanted = in.has(2) ? in.wholes(2) : shape;
      return padded(
          y, new long[window.axes()], window.perAxis(axis -> wanted[axis + 2] - sizes[axis]), 0);
    };
  }

  private static Function<Operands, Tensor> col2Im(NodeSettings node) {
    WindowGeometry given = WindowGeometry.read(node);
    return in -> {
      Tensor x = in.peek(0);
      long[] image = in.wholes(1);
      WindowGeometry window = given.sized(in.wholes(2));
      Dims.requireRank(x, 3, 3);
      Dims.requireLength("image_shape", image.length, window.axes());
      long[] whole =
          window.perAxis(axis -> image[axis] + window.before()[axis] + window.after()[axis]);
      Tensor places =
          Dims.positions(Dims.count(whole), x).reshape(Dims.joined(new long[] {1, 1}, whole));
      Tensor index = patches(places, window).flatten(0, -2).t().flatten();
      long channels = x.size(1) / Dims.count(window.kernel());
      Tensor sums =
          Tensor.on(x.device(), x.dtype())
              .zeros(x.size(0), channels, places.numel())
              .indexAdd(2, index, x.reshape(x.size(0), channels, index.numel()));
      return padded(
          sums.reshape(Dims.joined(Dims.sizes(sums, 0, 2), whole)),
          window.perAxis(axis -> -window.before()[axis]),
          window.perAxis(axis -> -window.after()[axis]),
          0);
    };
  }
}
