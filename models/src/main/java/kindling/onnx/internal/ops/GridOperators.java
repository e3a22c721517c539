package kindling.onnx.internal.ops;

import static kindling.onnx.internal.ops.Operator.single;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.tensor.Tensor;
import kindling.tensor.TensorFactory;
import kindling.tensor.internal.Precision;

/** Sampling an image at coordinates that a tensor gives, as a spatial transformer does. */
final class GridOperators {
  /** For each sample: one position that it reads, and that position's weight. */
  private record Corner(Tensor index, Tensor weight) {}

  private final String mode;
  private final String padding;
  private final boolean alignsCorners;

  private GridOperators(NodeSettings node) {
    mode = node.choice("mode", "linear", "nearest", "cubic");
    padding = node.choice("padding_mode", "zeros", "border", "reflection");
    alignsCorners = node.flag("align_corners", false);
  }

  static List<Operator> all() {
    return List.of(
        single("GridSample", 20, 2, 2, node -> new GridOperators(node)::sample)
            .limited(ConvolutionOperators.THREE_AXES),
        single(
            "AffineGrid",
            20,
            2,
            2,
            node -> {
              boolean alignsCorners = node.flag("align_corners", false);
              return in -> affineGrid(in.peek(0), in.wholes(1), alignsCorners);
            }));
  }

  private Tensor sample(Operands in) {
    Tensor x = in.get(0);
    Tensor grid = in.get(1);
    Dims.requireRank(x, 3, 5);
    Dims.requireRank(grid, x.dim(), x.dim());
    Dims.requireLength("a point of the grid", (int) grid.size(-1), x.dim() - 2);
    Tensor points = grid.flatten(1, -2).unsqueeze(1);
    List<Corner> corners = corners(points.select(-1, -1), x.size(2));
    for (int axis = 3; axis < x.dim(); axis++) {
      long size = x.size(axis);
      List<Corner> along = corners(points.select(-1, x.dim() - 1 - axis), size);
      corners =
          corners.stream()
              .flatMap(
                  outer ->
                      along.stream()
                          .map(
                              inner ->
                                  new Corner(
                                      outer.index.mul(size).add(inner.index),
                                      outer.weight.mul(inner.weight))))
              .toList();
    }
    Tensor flat = x.flatten(2);
    return corners.stream()
        .map(
            corner ->
                flat.gather(2, corner.index.expand(x.size(0), x.size(1), points.size(2)))
                    .mul(corner.weight))
        .reduce(Tensor::add)
        .orElseThrow()
        .reshape(Dims.joined(Dims.sizes(x, 0, 2), Dims.sizes(grid, 1, grid.dim() - 1)))
        .to(x.dtype());
  }

  /** Along one axis, for coordinates from -1 to 1. */
  private List<Corner> corners(Tensor coordinates, long size) {
    double half = (double) (alignsCorners ? size - 1 : size) / 2;
    Tensor pixels = coordinates.affine(half, (double) (size - 1) / 2);
    Tensor at = mode.equals("cubic") ? pixels : inside(pixels, size);
    if (mode.equals("nearest")) {
      return List.of(corner(at.detach().round(), Tensor.onesLike(at), size));
    }
    Tensor below = at.detach().floor();
    Tensor part = at.sub(below);
    Tensor rest = part.affine(-1, 1);
    List<Tensor> weights =
        mode.equals("linear")
            ? List.of(rest, part)
            : List.of(far(part), near(part), near(rest), far(rest));
    return IntStream.range(0, weights.size())
        .mapToObj(tap -> corner(below.add(tap + 1 - weights.size() / 2), weights.get(tap), size))
        .toList();
  }

  /** The cubic kernel with a = -0.75, at a distance of {@code d}. */
  private static Tensor near(Tensor d) {
    return d.affine(1.25, -2.25).mul(d.square()).add(1);
  }

  /** The same at a distance of {@code 1 + d}. */
  private static Tensor far(Tensor d) {
    return d.mul(d.sub(1).square()).mul(-0.75);
  }

  private Corner corner(Tensor position, Tensor weight, long size) {
    Tensor index = inside(position, size).clamp(0, size - 1).to(DType.I64);
    return new Corner(
        index, padding.equals("zeros") ? weight.maskedFill(position.ne(index), 0) : weight);
  }

  private Tensor inside(Tensor at, long size) {
    double edge = alignsCorners ? 0 : -0.5;
    double span = (double) (alignsCorners ? size - 1 : size);
    return switch (padding) {
      case "zeros" -> at;
      case "border" -> at.clamp(0, size - 1);
      default ->
          (span == 0 ? at : at.add(span - edge).remainder(2 * span).sub(span).abs().add(edge))
              .clamp(0, size - 1);
    };
  }

  private static Tensor affineGrid(Tensor theta, long[] shape, boolean alignsCorners) {
    long[] sizes = Arrays.copyOfRange(shape, 2, shape.length);
    TensorFactory like = Tensor.on(theta.device(), theta.dtype());
    List<Tensor> columns = new ArrayList<>();
    for (int axis = sizes.length - 1; axis >= 0; axis--) {
      double end = sizes[axis] == 1 ? 0 : alignsCorners ? 1 : 1 - 1.0 / (double) sizes[axis];
      columns.add(
          Dims.along(like.linspace(-end, end, sizes[axis]), axis, sizes.length).expand(sizes));
    }
    columns.add(like.ones(sizes));
    Tensor points =
        Precision.full(
            () -> Tensor.stack(columns, -1).flatten(0, -2).matmul(theta.transpose(1, 2)));
    return points.reshape(
        Dims.joined(Dims.joined(new long[] {theta.size(0)}, sizes), sizes.length));
  }
}
