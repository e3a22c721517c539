package kindling.onnx.internal.ops;

import static kindling.onnx.internal.ops.Operator.ANY;
import static kindling.onnx.internal.ops.Operator.binary;
import static kindling.onnx.internal.ops.Operator.plain;
import static kindling.onnx.internal.ops.Operator.single;
import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.backend.Epilogue;
import kindling.backend.Unary;
import kindling.nn.internal.layers.BatchNormOp;
import kindling.tensor.Conv;
import kindling.tensor.Tensor;
import kindling.tensor.internal.LinearEpilogue;
import org.jspecify.annotations.Nullable;

/** Matrix products and convolutions. */
final class ProductOperators {
  static final String THREE_AXES = "one to three spatial axes";

  private ProductOperators() {}

  static List<Operator> all() {
    return List.of(
        binary(
            "MatMul",
            1,
            (a, b) -> b.dim() == 2 && b.dtype().isFloatingPoint() ? a.linear(b.t()) : a.matmul(b)),
        single("kindling.MatMulAdd", 1, 3, 4, ProductOperators::linear),
        single("Gemm", 7, 2, 3, ProductOperators::gemm),
        single(
            "Einsum",
            12,
            1,
            ANY,
            node -> {
              String equation = node.text("equation").replace(" ", "");
              return in ->
                  Tensor.einsum(equation, in.from(0).toArray(Tensor[]::new)).to(in.peek(0).dtype());
            }),
        single("Conv", 1, 2, 3, ProductOperators::convolution).limited(THREE_AXES),
        single("kindling.FusedConv", 1, 2, 8, ProductOperators::fusedConvolution),
        single("ConvTranspose", 11, 2, 3, ProductOperators::transposed).limited(THREE_AXES));
  }

  /** {@code a × b + c}, in one kernel where c is a bias. */
  private static Tensor product(Tensor a, Tensor b, Tensor c, LinearEpilogue then) {
    boolean isLinear =
        b.dim() == 2 && b.dtype().isFloatingPoint() && c.layout().hasShape(b.size(1));
    return isLinear ? TENSORS.linear(a, b.t(), c, then) : then.apply(a.matmul(b).add(c));
  }

  /**
   * A product and its bias, and then an activation or a fourth input to add. With transB it was a
   * Gemm.
   */
  private static Function<Operands, Tensor> linear(NodeSettings node) {
    boolean wasGemm = node.has("transB");
    boolean turnsB = node.flag("transB", false);
    LinearEpilogue activation =
        switch (node.choice("activation", "none", "Relu", "Gelu")) {
          case "Relu" -> LinearEpilogue.of(Unary.RELU);
          case "Gelu" -> LinearEpilogue.of(Unary.GELU);
          default -> LinearEpilogue.NONE;
        };
    return in -> {
      if (wasGemm) {
        Dims.requireRank(in.peek(0), 2, 2);
        Dims.requireRank(in.peek(1), 2, 2);
      }
      Tensor b = turnsB ? in.get(1).t() : in.get(1);
      return product(
          in.get(0), b, in.get(2), in.has(3) ? LinearEpilogue.adding(in.get(3)) : activation);
    };
  }

  private static Function<Operands, Tensor> gemm(NodeSettings node) {
    double alpha = node.real("alpha", 1);
    double beta = node.real("beta", 1);
    boolean turnsA = node.flag("transA", false);
    boolean turnsB = node.flag("transB", false);
    return in -> {
      Dims.requireRank(in.peek(0), 2, 2);
      Dims.requireRank(in.peek(1), 2, 2);
      Tensor a = turnsA ? in.get(0).t() : in.get(0);
      Tensor b = turnsB ? in.get(1).t() : in.get(1);
      boolean adds = in.has(2) && beta != 0;
      if (alpha == 1 && beta == 1) {
        return adds ? product(a, b, in.get(2), LinearEpilogue.NONE) : a.matmul(b);
      }
      Tensor scaled = a.matmul(b).mul(alpha);
      return (adds ? scaled.add(in.get(2).mul(beta)) : scaled).to(a.dtype());
    };
  }

  /** A convolution's operands, once the input has any padding that the kernels cannot add. */
  private record Prepared(Tensor x, Tensor weight, @Nullable Tensor bias, Conv conv) {
    Tensor convolve() {
      return TENSORS.convolve(weight.dim() - 2, x, weight, bias, conv);
    }
  }

  private static Function<Operands, Tensor> convolution(NodeSettings node) {
    return prepared(node).andThen(Prepared::convolve);
  }

  /** After the bias may come the four further inputs of a batch norm, and then a residual. */
  private static Function<Operands, Tensor> fusedConvolution(NodeSettings node) {
    Function<Operands, Prepared> operands = prepared(node);
    double epsilon = node.real("epsilon", NormOperators.EPSILON);
    boolean relu = node.choice("activation", "none", "Relu").equals("Relu");
    return in -> {
      Prepared call = operands.apply(in);
      Epilogue epilogue = epilogue(in, epsilon, relu);
      Tensor fused =
          epilogue == null
              ? null
              : TENSORS.convolve(call.x, call.weight, call.bias, call.conv, epilogue);
      if (fused != null) {
        return fused;
      }
      Tensor y = call.convolve();
      y = in.has(3) ? NormOperators.byStoredMoments(in.after(y, 3, 7), epsilon) : y;
      y = in.has(7) ? y.add(in.get(7)) : y;
      return relu ? y.relu() : y;
    };
  }

  /** Null unless the CPU is scoring images in F32. */
  private static @Nullable Epilogue epilogue(Operands in, double epsilon, boolean relu) {
    long filters = in.peek(1).size(0);
    if (!in.environment().onlyScores()
        || in.environment().device().isCuda()
        || in.peek(1).dim() != 4
        || in.peek(0).dim() != 4
        || IntStream.range(0, in.count())
            .anyMatch(i -> in.has(i) && in.peek(i).dtype() != DType.F32)
        || IntStream.range(3, 7)
            .anyMatch(i -> in.has(3) && !in.peek(i).layout().hasShape(filters))) {
      return null;
    }
    return new Epilogue(
        in.has(3)
            ? BatchNormOp.forEpilogue(in.get(5), in.get(6), epsilon, in.get(3), in.get(4))
            : null,
        in.has(7) ? TENSORS.data(in.get(7)) : null,
        relu);
  }

  private static Function<Operands, Prepared> prepared(NodeSettings node) {
    WindowGeometry given = WindowGeometry.read(node);
    long groups = node.whole("group", 1);
    return in -> {
      Tensor weight = in.get(1);
      Dims.requireRank(weight, 3, 5);
      WindowGeometry window = given.sized(Dims.sizesFrom(weight, 2)).over(in.peek(0));
      Conv conv =
          Conv.defaults().stride(window.strides()).dilation(window.dilations()).groups(groups);
      Tensor x =
          window.isSymmetric()
              ? in.get(0)
              : SlicingOperators.padded(in.get(0), window.before(), window.after(), 0);
      conv = window.isSymmetric() ? conv.padding(window.before()) : conv;
      return new Prepared(x, weight, in.optional(2), conv);
    };
  }

  private static Function<Operands, Tensor> transposed(NodeSettings node) {
    WindowGeometry given = WindowGeometry.read(node);
    long groups = node.whole("group", 1);
    long[] outputPadding = node.wholes("output_padding");
    long[] outputShape = node.wholes("output_shape");
    return in -> {
      Tensor x = in.get(0);
      Tensor weight = in.get(1);
      Dims.requireRank(weight, 3, 5);
      Dims.requireRank(x, weight.dim(), weight.dim());
      WindowGeometry plain = given.sized(Dims.sizesFrom(weight, 2));
      long[] extra = WindowGeometry.each("output_padding", outputPadding, plain.axes(), 0);
      WindowGeometry window =
          outputShape.length == 0 && !plain.isSame()
              ? plain
              : plain.paddedBy(
                  axis -> {
                    long size = x.size(axis + 2);
                    long wanted =
                        outputShape.length == 0
                            ? size * plain.strides()[axis]
                            : outputShape[outputShape.length - plain.axes() + axis];
                    return plain.strides()[axis] * (size - 1)
                        + extra[axis]
                        + plain.span(axis)
                        - wanted;
                  });
      Conv conv =
          Conv.defaults().stride(window.strides()).dilation(window.dilations()).groups(groups);
      long[] longer =
          window.perAxis(axis -> extra[axis] + window.before()[axis] - window.after()[axis]);
      if (IntStream.range(0, window.axes())
          .allMatch(
              axis ->
                  window.before()[axis] >= 0
                      && longer[axis] >= 0
                      && longer[axis] < window.strides()[axis])) {
        return spread(
            x, weight, in.optional(2), conv.padding(window.before()).outputPadding(longer));
      }
      Tensor y =
          SlicingOperators.padded(
              spread(x, weight, null, conv),
              window.perAxis(axis -> -window.before()[axis]),
              window.perAxis(axis -> extra[axis] - window.after()[axis]),
              0);
      return in.has(2) ? y.add(Dims.along(in.get(2), 1, y.dim())) : y;
    };
  }

  private static Tensor spread(Tensor x, Tensor weight, @Nullable Tensor bias, Conv conv) {
    return switch (x.dim()) {
      case 3 -> x.convTranspose1d(weight, bias, conv);
      case 4 -> x.convTranspose2d(weight, bias, conv);
      default -> x.convTranspose3d(weight, bias, conv);
    };
  }
}
