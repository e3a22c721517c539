package kindling.spark.tensor.internal.operations;

import java.io.Serializable;
import java.util.List;
import java.util.stream.IntStream;
import kindling.spark.tensor.internal.fusion.StripReduction;
import kindling.tensor.Tensor;

/** A reduction in parts: a start on each strip of a block, and a join of two parts' results. */
record PartialReduction(List<Integer> axes, Start start, Join join) implements StripReduction {
  @FunctionalInterface
  interface Start extends Serializable {
    /** The reduced axes stay. A result with no dimensions holds for all lines alike. */
    Tensor[] apply(Tensor strip, int[] axes);
  }

  @FunctionalInterface
  interface Join extends Serializable {
    Tensor[] apply(Tensor[] earlier, Tensor[] later);
  }

  @Override
  public boolean reduces(int axis) {
    return axes.contains(axis);
  }

  @Override
  public Tensor[] partial(Tensor strip) {
    return start.apply(strip, axes.stream().mapToInt(axis -> axis).toArray());
  }

  @Override
  public Tensor[] merge(List<Tensor[]> partials, int axis) {
    Tensor[] first = partials.get(0);
    if (partials.size() == 1 || reduces(axis)) {
      return partials.stream().reduce(join::apply).orElseThrow();
    }
    return IntStream.range(0, first.length)
        .mapToObj(
            i ->
                first[i].dim() == 0
                    ? first[i]
                    : Tensor.cat(partials.stream().map(parts -> parts[i]).toList(), axis))
        .toArray(Tensor[]::new);
  }
}
