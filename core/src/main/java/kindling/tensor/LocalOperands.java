package kindling.tensor;

import java.util.List;
import kindling.DType;
import kindling.tensor.internal.Contraction;

/** Lets an einsum run on local tensors. */
final class LocalOperands implements Contraction.Operands<Tensor> {
  static Tensor einsum(String equation, List<Tensor> operands) {
    // A lone operand may be only permuted, and then stays a view.
    if (operands.size() <= 1) {
      return Contraction.einsum(equation, operands, new LocalOperands());
    }
    DType dtype = operands.stream().map(Tensor::dtype).reduce(DType::promote).orElseThrow();
    operands.forEach(x -> Kernels.backend("einsum", operands.get(0), x));
    List<Tensor> wide = operands.stream().map(x -> x.to(Promotion.accumulated(dtype))).toList();
    return Contraction.einsum(equation, wide, new LocalOperands()).to(dtype);
  }

  @Override
  public long[] shape(Tensor x) {
    return x.shape();
  }

  @Override
  public Tensor permute(Tensor x, int[] order) {
    return x.permute(order);
  }

  @Override
  public Tensor reshape(Tensor x, long... shape) {
    return x.reshape(shape);
  }

  @Override
  public Tensor sum(Tensor x, int... dims) {
    return x.sum(dims, false);
  }

  @Override
  public Tensor diagonal(Tensor x, int first, int second) {
    return x.diagonal(0, first, second);
  }

  @Override
  public Tensor mul(Tensor a, Tensor b) {
    return a.mul(b);
  }

  @Override
  public Tensor matmul(Tensor a, Tensor b) {
    return a.matmul(b);
  }
}
