package kindling.tensor.table;

import static kindling.tensor.table.Op.op;
import static kindling.tensor.table.OpInput.normal;
import static kindling.tensor.table.OpInput.positive;

import java.util.List;
import kindling.DType;
import kindling.tensor.Tensor;

final class ProductRows {
  private static final Variant[] NOT_F32_OR_F64 = {
    Variant.F16, Variant.BF16, Variant.I64, Variant.I32, Variant.U8, Variant.BOOL
  };

  private ProductRows() {}

  private static Op matmul(OpInput a, OpInput b) {
    return op("matmul", "a @ b", x -> x[0].matmul(x[1]), a, b);
  }

  private static Op einsum(String equation, OpInput... inputs) {
    String operands = String.join(", ", List.of("a", "b", "c").subList(0, inputs.length));
    return op(
            "einsum",
            "torch.einsum('" + equation + "', " + operands + ")",
            x -> Tensor.einsum(equation, x),
            inputs)
        .unlike(
            "unlike dtypes always promote, where PyTorch's answer depends on its plan",
            Variant.MIXED);
  }

  private static Op solve(boolean upper, OpInput a, OpInput b) {
    return op(
            "solveTriangular",
            "torch.linalg.solve_triangular(a, b, upper=" + (upper ? "True" : "False") + ")",
            x -> x[0].solveTriangular(x[1], upper),
            a,
            b)
        .unlike("unlike dtypes promote", Variant.MIXED)
        .unlike("which infinities become NaN depends on the order of elimination", Variant.SPECIAL);
  }

  private static Op fourier(String name, int dim, OpInput input) {
    return op(
            name,
            "torch.view_as_real(torch.fft."
                + name
                + "(torch.view_as_complex(a), dim="
                + (dim < 0 ? dim + 1 : dim)
                + "))",
            x -> name.equals("fft") ? x[0].fft(dim) : x[0].ifft(dim),
            input)
        .unlike(
            "half types and empty batches are accepted", Variant.F16, Variant.BF16, Variant.EMPTY)
        .unlike("which infinities become NaN depends on the algorithm", Variant.SPECIAL);
  }

  private static Tensor definite(Tensor a) {
    return a.matmul(a.transpose(-1, -2)).add(Tensor.on(a.device(), DType.F32).eye(a.size(-2)));
  }

  static List<Op> all() {
    String definite = "torch.linalg.cholesky(a @ a.mT + torch.eye(a.size(-2))";
    String prepared = "the row's own product is refused first";
    return List.of(
        matmul(normal(3, 5), normal(5, 4)),
        matmul(normal(5, 3), normal(3, 2)),
        matmul(normal(5), normal(5)),
        matmul(normal(5), normal(3, 5, 2)),
        matmul(normal(2, 3, 5), normal(5)),
        matmul(normal(2, 3, 5), normal(5, 2)),
        matmul(normal(2, 1, 2, 5), normal(3, 5, 2)),
        matmul(normal(2, 3, 5), normal(4, 5, 2)).refused(),
        matmul(normal(3, 5), normal(4, 2)).refused(),
        op("linear", "F.linear(a, b)", x -> x[0].linear(x[1]), normal(5), normal(3, 5)),
        op(
            "linear",
            "F.linear(a, b, c)",
            x -> x[0].linear(x[1], x[2]),
            normal(2, 3, 5),
            normal(4, 5),
            normal(4)),
        op(
                "linear",
                "F.linear(a, b, c)",
                x -> x[0].linear(x[1], x[2]),
                normal(3, 5),
                normal(4, 5),
                normal(5))
            .refused(),
        op(
            "tensordot",
            "torch.tensordot(a, b, 2)",
            x -> x[0].tensordot(x[1], 2),
            normal(2, 3, 5),
            normal(3, 5, 4)),
        op(
            "tensordot",
            "torch.tensordot(a, b, 0)",
            x -> x[0].tensordot(x[1], 0),
            normal(3),
            normal(2, 5)),
        op(
            "tensordot",
            "torch.tensordot(a, b, ([-1, 0], [0, 2]))",
            x -> x[0].tensordot(x[1], new int[] {-1, 0}, new int[] {0, 2}),
            normal(2, 3, 5),
            normal(5, 4, 2)),
        op(
                "tensordot",
                "torch.tensordot(a, b, 1)",
                x -> x[0].tensordot(x[1], 1),
                normal(3, 5),
                normal(4, 2))
            .refused(),
        einsum("ij,kj->ik", normal(3, 5), normal(4, 5)),
        einsum("bij, bjk -> bki", normal(2, 3, 5), normal(1, 5, 4)),
        einsum("ba,cb", normal(3, 5), normal(2, 3)),
        einsum("...ij,...j->...i", normal(2, 1, 4, 5), normal(3, 5)),
        einsum("ij,ij->i", normal(3, 5), normal(3, 5)),
        einsum("i,j->ij", normal(3), normal(5)),
        einsum("ij,jk,k->i", normal(2, 3), normal(3, 5), normal(5)),
        einsum("iji->ji", normal(3, 5, 3)),
        einsum("ii", normal(5, 5)),
        einsum("i...->...", normal(3, 5, 2)),
        einsum("ij,k->k", normal(3, 2), normal(5))
            .unlike(
                "the dtype is kept where PyTorch's sum widens it",
                Variant.I32,
                Variant.U8,
                Variant.BOOL)
            .unlike("products of sums, not sums of products", Variant.SPECIAL),
        einsum("ij,jk->ik", normal(3, 5), normal(4, 2)).refused(),
        einsum("ij->k", normal(3, 5)).refused(),
        einsum("ij->ii", normal(3, 5)).refused(),
        einsum("i", normal(3, 5)).refused(),
        einsum("i1", normal(3, 5)).refused(),
        solve(false, positive(4, 4), normal(4, 5)),
        solve(true, positive(2, 1, 3, 3), normal(2, 3, 1)),
        solve(true, positive(7, 7), normal(2, 7, 3)),
        solve(true, positive(3, 3), normal(4, 2)).refused(),
        solve(true, positive(3, 5), normal(3, 2)).refused(),
        op("cholesky", definite + ")", x -> definite(x[0]).cholesky(), normal(2, 5, 3))
            .unlike(prepared, Variant.SCALAR, Variant.SPECIAL)
            .unlike(prepared, NOT_F32_OR_F64),
        op("cholesky", definite + ", upper=True)", x -> definite(x[0]).cholesky(true), normal(3, 4))
            .unlike(prepared, Variant.SCALAR, Variant.SPECIAL)
            .unlike(prepared, NOT_F32_OR_F64),
        op(
                "cholesky",
                "torch.linalg.cholesky(a)",
                x -> x[0].cholesky(),
                OpInput.values(new double[] {4, 9, 1, 3}, 2, 2))
            .onAKink(),
        op(
                "cholesky",
                "torch.linalg.cholesky(a)",
                x -> x[0].cholesky(),
                OpInput.values(new double[] {1, 2, 2, 1}, 2, 2))
            .refused(),
        fourier("fft", -2, normal(3, 5, 2)),
        fourier("fft", 0, normal(8, 3, 2)),
        fourier("fft", -2, normal(1, 2)),
        fourier("fft", -2, normal(74, 2)),
        fourier("ifft", -2, normal(2, 37, 2)),
        fourier("ifft", -2, normal(96, 2)),
        fourier("fft", -2, normal(4, 3)).refused());
  }
}
