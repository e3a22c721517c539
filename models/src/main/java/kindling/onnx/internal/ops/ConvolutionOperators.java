package kindling.onnx.internal.ops;

import static kindling.onnx.internal.ops.Operator.plain;
import static kindling.onnx.internal.ops.Operator.single;
import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.backend.Epilogue;
import kindling.nn.internal.layers.BatchNormOp;
import kindling.tensor.Conv;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Convolutions, and their transposes. */
final class ConvolutionOperators {
  static final String THREE_AXES = "one to three spatial axes";

  // Where a FusedConv has the inputs of what follows the convolution.
  private static final int NORM = 3;
  private static final int RESIDUAL = 7;

  private ConvolutionOperators() {}

  static List<Operator> all() {
    return List.of(
        single("Conv", 1, 2, 3, ConvolutionOperators::convolution).limited(THREE_AXES),
        single("kindling.FusedConv", 1, 2, 8, ConvolutionOperators::fusedConvolution),
        single("ConvTranspose", 11, 2, 3, ConvolutionOperators::transposed).limited(THREE_AXES));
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
      y = in.has(NORM) ? NormOperators.byStoredMoments(in.after(y, NORM, RESIDUAL), epsilon) : y;
      y = in.has(RESIDUAL) ? y.add(in.get(RESIDUAL)) : y;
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
        || IntStream.range(NORM, RESIDUAL)
            .anyMatch(i -> in.has(NORM) && !in.peek(i).layout().hasShape(filters))) {
      return null;
    }
    return new Epilogue(
        in.has(NORM)
            ? BatchNormOp.forEpilogue(
                in.get(NORM + 2), in.get(NORM + 3), epsilon, in.get(NORM), in.get(NORM + 1))
            : null,
        in.has(RESIDUAL) ? TENSORS.data(in.get(RESIDUAL)) : null,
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
