package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;

import java.util.List;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.spark.tensor.DistributedTensor;
import kindling.tensor.internal.Contraction;

/** Lets an einsum run on distributed tensors. */
public final class DistributedOperands implements Contraction.Operands<DistributedTensor> {
  public static DistributedTensor einsum(String equation, List<DistributedTensor> operands) {
    DType dtype =
        operands.stream().map(DistributedTensor::dtype).reduce(DType::promote).orElse(DType.F32);
    if (operands.size() == 1) {
      return Contraction.einsum(equation, operands, new DistributedOperands());
    }
    List<DistributedTensor> wide =
        operands.stream().map(x -> x.to(Products.accumulated(dtype))).toList();
    return Contraction.einsum(equation, wide, new DistributedOperands()).to(dtype);
  }

  @Override
  public long[] shape(DistributedTensor x) {
    return x.shape();
  }

  @Override
  public DistributedTensor permute(DistributedTensor x, int[] order) {
    return x.permute(order);
  }

  @Override
  public DistributedTensor reshape(DistributedTensor x, long... shape) {
    return x.reshape(shape);
  }

  @Override
  public DistributedTensor sum(DistributedTensor x, int... dims) {
    return x.sum(dims, false);
  }

  /** Everything off the diagonal is made zero, and then summed away. */
  @Override
  public DistributedTensor diagonal(DistributedTensor x, int first, int second) {
    int[] last =
        IntStream.concat(
                IntStream.range(0, x.dim()).filter(axis -> axis != first && axis != second),
                IntStream.of(first, second))
            .toArray();
    DistributedTensor squares = x.permute(last);
    DistributedTensor eye =
        DistributedTensor.on(x.sparkSession(), DType.BOOL)
            .blockShape(gridOf(squares).blockSize(-2), gridOf(squares).blockSize(-1))
            .eye(x.size(first));
    return squares.where(eye, 0L).sum(-1).to(x.dtype());
  }

  @Override
  public DistributedTensor mul(DistributedTensor a, DistributedTensor b) {
    return a.mul(b);
  }

  @Override
  public DistributedTensor matmul(DistributedTensor a, DistributedTensor b) {
    return a.matmul(b);
  }
}
