package kindling.tensor;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Layout;

/** Einsum, as batched matrix products of two operands at a time. */
final class Contraction {
  /** An operand, with a distinct label for each dimension. */
  private record Term(Tensor value, List<Integer> labels) {
    Tensor arranged(List<Integer> order) {
      return value.permute(order.stream().mapToInt(labels::indexOf).toArray());
    }

    Term summedTo(Set<Integer> needed) {
      int[] dims =
          IntStream.range(0, labels.size())
              .filter(axis -> !needed.contains(labels.get(axis)))
              .toArray();
      return dims.length == 0
          ? this
          : new Term(value.sum(dims, false), labels.stream().filter(needed::contains).toList());
    }
  }

  private final Equation equation;
  private final List<Term> terms = new ArrayList<>();

  private Contraction(Equation equation) {
    this.equation = equation;
  }

  static Tensor einsum(String text, List<Tensor> operands) {
    Contraction contraction = new Contraction(Equation.parse(text, operands));
    DType dtype = operands.stream().map(Tensor::dtype).reduce(DType::promote).orElseThrow();
    for (int i = 0; i < operands.size(); i++) {
      Kernels.backend("einsum", operands.get(0), operands.get(i));
      // A lone operand may be only permuted, and then stays a view.
      Tensor x =
          operands.size() == 1 ? operands.get(i) : operands.get(i).to(Promotion.accumulated(dtype));
      contraction.terms.add(contraction.distinct(x, contraction.equation.inputs().get(i)));
    }
    Tensor result = contraction.run();
    return operands.size() == 1 ? result : result.to(dtype);
  }

  /** Takes the diagonal of a repeated label, and drops a dimension that only broadcasts. */
  private Term distinct(Tensor operand, List<Integer> written) {
    Tensor x = operand;
    List<Integer> labels = new ArrayList<>(written);
    for (Integer label : written) {
      while (labels.indexOf(label) != labels.lastIndexOf(label)) {
        x = x.diagonal(0, labels.indexOf(label), labels.lastIndexOf(label));
        labels.remove(labels.lastIndexOf(label));
        labels.remove(labels.indexOf(label));
        labels.add(label);
      }
    }
    for (int axis = labels.size() - 1; axis >= 0; axis--) {
      if (x.size(axis) != size(List.of(labels.get(axis)))) {
        x = x.squeeze(axis);
        labels.remove(axis);
      }
    }
    return new Term(x, labels);
  }

  private Tensor run() {
    while (terms.size() > 1) {
      // The pair with the smallest product goes first, so that no intermediate is needlessly large.
      int[] pair =
          IntStream.range(0, terms.size())
              .boxed()
              .flatMap(i -> IntStream.range(i + 1, terms.size()).mapToObj(j -> new int[] {i, j}))
              .min(Comparator.comparingDouble(this::resultSize))
              .orElseThrow();
      Set<Integer> needed = neededBeyond(pair);
      terms.set(pair[0], product(terms.get(pair[0]), terms.get(pair[1]), needed));
      terms.remove(pair[1]);
    }
    return terms.get(0).summedTo(Set.copyOf(equation.output())).arranged(equation.output());
  }

  private Set<Integer> neededBeyond(int[] pair) {
    Set<Integer> needed = new HashSet<>(equation.output());
    IntStream.range(0, terms.size())
        .filter(i -> i != pair[0] && i != pair[1])
        .forEach(i -> needed.addAll(terms.get(i).labels()));
    return needed;
  }

  private double resultSize(int[] pair) {
    return Arrays.stream(pair)
        .boxed()
        .flatMap(i -> terms.get(i).labels().stream())
        .distinct()
        .filter(neededBeyond(pair)::contains)
        .mapToDouble(label -> (double) size(List.of(label)))
        .reduce(1, (a, b) -> a * b);
  }

  private Term product(Term first, Term second, Set<Integer> needed) {
    Term a = first.summedTo(Set.copyOf(joined(List.copyOf(needed), second.labels())));
    Term b = second.summedTo(Set.copyOf(joined(List.copyOf(needed), first.labels())));
    List<Integer> batch =
        a.labels().stream()
            .filter(label -> b.labels().contains(label) && needed.contains(label))
            .toList();
    List<Integer> inner = a.labels().stream().filter(label -> !needed.contains(label)).toList();
    List<Integer> rows = a.labels().stream().filter(label -> !b.labels().contains(label)).toList();
    List<Integer> columns =
        b.labels().stream().filter(label -> !a.labels().contains(label)).toList();
    Tensor left =
        a.arranged(joined(joined(batch, rows), inner))
            .reshape(size(batch), size(rows), size(inner));
    Tensor right =
        b.arranged(joined(joined(batch, inner), columns))
            .reshape(size(batch), size(inner), size(columns));
    // A batch of 1 x 1 products would waste all but one element of each register tile.
    Tensor product =
        size(inner) == 1
            ? left.mul(right)
            : size(rows) * size(columns) == 1
                ? left.squeeze(1).mul(right.squeeze(2)).sum(1)
                : left.matmul(right);
    List<Integer> labels = joined(joined(batch, rows), columns);
    return new Term(
        product.reshape(labels.stream().mapToLong(label -> size(List.of(label))).toArray()),
        labels);
  }

  private long size(List<Integer> labels) {
    return Layout.of(
            labels.stream()
                .mapToLong(label -> Objects.requireNonNull(equation.sizes().get(label)))
                .toArray())
        .count();
  }

  private static List<Integer> joined(List<Integer> first, List<Integer> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }
}
