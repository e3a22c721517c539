package kindling.onnx.internal.ops;

import static kindling.onnx.internal.ops.Operator.ANY;
import static kindling.onnx.internal.ops.Operator.binary;
import static kindling.onnx.internal.ops.Operator.single;
import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.List;
import java.util.function.Function;
import kindling.backend.Unary;
import kindling.tensor.Tensor;
import kindling.tensor.internal.LinearEpilogue;

/** Matrix products. */
final class ProductOperators {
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
            }));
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
}
