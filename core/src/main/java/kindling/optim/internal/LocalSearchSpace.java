package kindling.optim.internal;

import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.Device;
import kindling.KindlingException;
import kindling.tensor.Autograd;
import kindling.tensor.MemoryScope;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;

/** Local parameters, whose vectors have a tensor for each of them. */
public record LocalSearchSpace(List<Tensor> parameters, Supplier<Tensor> loss)
    implements SearchSpace<List<Tensor>> {
  /** Has each tensor require a gradient. */
  public static void requireLeaves(Collection<Tensor> parameters) {
    if (Set.copyOf(parameters).size() < parameters.size()) {
      throw new KindlingException("optimizer: a tensor is given twice; give each parameter once");
    }
    for (Tensor parameter : parameters) {
      if (!parameter.isLeaf()) {
        throw new KindlingException(
            "optimizer: the tensor "
                + Arrays.toString(parameter.shape())
                + " was computed from one that requires a gradient; train its detach()");
      }
      parameter.requireGrad();
    }
  }

  @Override
  public List<Tensor> position() {
    return copies(parameters);
  }

  @Override
  public void moveTo(List<Tensor> point) {
    assign(parameters, point);
  }

  @Override
  public Slope<List<Tensor>> evaluate() {
    Tensor value = TensorAccess.TENSORS.recording(loss);
    List<Tensor> gradients = Autograd.grad(value, parameters);
    return new Slope<>(value.item(), gradients);
  }

  @Override
  public List<Tensor> combine(double[] weights, List<List<Tensor>> vectors) {
    return combined(weights, vectors);
  }

  @Override
  public Tensor dots(List<List<Tensor>> left, List<List<Tensor>> right) {
    return dotsOfAll(left, right);
  }

  public static List<Tensor> copies(List<Tensor> tensors) {
    return tensors.stream().map(tensor -> tensor.detach().copy()).toList();
  }

  public static void assign(List<Tensor> parameters, List<Tensor> values) {
    for (int i = 0; i < parameters.size(); i++) {
      parameters.get(i).detach().copyInPlace(values.get(i));
    }
  }

  public static List<Tensor> combined(double[] weights, List<List<Tensor>> vectors) {
    return IntStream.range(0, vectors.get(0).size())
        .mapToObj(i -> weightedSum(weights, part(vectors, i)))
        .toList();
  }

  public static Tensor dotsOfAll(List<List<Tensor>> left, List<List<Tensor>> right) {
    return IntStream.range(0, left.get(0).size())
        .mapToObj(i -> dotsOf(part(left, i), part(right, i)))
        .reduce(Tensor.on(Device.CPU, DType.F64).zeros(left.size(), right.size()), Tensor::add);
  }

  private static List<Tensor> part(List<List<Tensor>> vectors, int parameter) {
    return vectors.stream().map(vector -> vector.get(parameter)).toList();
  }

  /** Added in F64, and rounded once. */
  public static Tensor weightedSum(double[] weights, List<Tensor> terms) {
    Tensor first = terms.get(0);
    Tensor sum = Tensor.on(first.device(), DType.F64).zeros(first.shape());
    for (int i = 0; i < weights.length; i++) {
      try (MemoryScope ignored = MemoryScope.open()) {
        sum.addInPlace(terms.get(i).to(DType.F64).mul(weights[i]));
      }
    }
    return sum.to(first.dtype());
  }

  /** As {@link #dots}, for tensors of one shape. */
  public static Tensor dotsOf(List<Tensor> left, List<Tensor> right) {
    double[] dots = new double[left.size() * right.size()];
    for (int i = 0; i < dots.length; i++) {
      try (MemoryScope ignored = MemoryScope.open()) {
        dots[i] =
            left.get(i / right.size())
                .to(DType.F64)
                .mul(right.get(i % right.size()).to(DType.F64))
                .sum()
                .item();
      }
    }
    return Tensor.of(dots, left.size(), right.size());
  }
}
