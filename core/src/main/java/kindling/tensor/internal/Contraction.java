package kindling.tensor.internal;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import kindling.Layout;

/** Einsum, as batched matrix products of two operands at a time. */
public final class Contraction<T> {
  /** What an einsum needs of a kind of tensor. Each operation means what {@code Tensor}'s does. */
  public interface Operands<T> {
    long[] shape(T x);

    T permute(T x, int[] order);

    T reshape(T x, long... shape);

    T sum(T x, int... dims);

    /** The diagonal becomes the last dimension. */
    T diagonal(T x, int first, int second);

    T mul(T a, T b);

    T matmul(T a, T b);
  }

  /** An operand, with a distinct label for each dimension. */
  private record Term<T>(T value, List<Integer> labels) {}

  private final Equation equation;
  private final Operands<T> operands;
  private final List<Term<T>> terms = new ArrayList<>();

  private Contraction(Equation equation, Operands<T> operands) {
    this.equation = equation;
    this.operands = operands;
  }

  /** The values have one dtype. */
  public static <T> T einsum(String text, List<T> values, Operands<T> operands) {
    Equation equation = Equation.parse(text, values.stream().map(operands::shape).toList());
    Contraction<T> contraction = new Contraction<>(equation, operands);
    for (int i = 0; i < values.size(); i++) {
      contraction.terms.add(contraction.distinct(values.get(i), equation.inputs().get(i)));
    }
    return contraction.run();
  }

  private T arranged(Term<T> term, List<Integer> order) {
    return operands.permute(
        term.value(), order.stream().mapToInt(term.labels()::indexOf).toArray());
  }

  private Term<T> summedTo(Term<T> term, Set<Integer> needed) {
    List<Integer> labels = term.labels();
    int[] dims =
        IntStream.range(0, labels.size())
            .filter(axis -> !needed.contains(labels.get(axis)))
            .toArray();
    return dims.length == 0
        ? term
        : new Term<>(
            operands.sum(term.value(), dims), labels.stream().filter(needed::contains).toList());
  }

  /** Takes the diagonal of a repeated label, and drops a dimension that only broadcasts. */
  private Term<T> distinct(T operand, List<Integer> written) {
    T x = operand;
    List<Integer> labels = new ArrayList<>(written);
    for (Integer label : written) {
      while (labels.indexOf(label) != labels.lastIndexOf(label)) {
        x = operands.diagonal(x, labels.indexOf(label), labels.lastIndexOf(label));
        labels.remove(labels.lastIndexOf(label));
        labels.remove(labels.indexOf(label));
        labels.add(label);
      }
    }
    long[] shape = operands.shape(x);
    List<Integer> kept =
        IntStream.range(0, shape.length)
            .filter(axis -> shape[axis] == size(List.of(labels.get(axis))))
            .mapToObj(labels::get)
            .toList();
    return new Term<>(kept.size() == shape.length ? x : operands.reshape(x, shape(kept)), kept);
  }

  private T run() {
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
    return arranged(summedTo(terms.get(0), Set.copyOf(equation.output())), equation.output());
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

  private Term<T> product(Term<T> first, Term<T> second, Set<Integer> needed) {
    Term<T> a = summedTo(first, Set.copyOf(joined(List.copyOf(needed), second.labels())));
    Term<T> b = summedTo(second, Set.copyOf(joined(List.copyOf(needed), first.labels())));
    List<Integer> batch =
        a.labels().stream()
            .filter(label -> b.labels().contains(label) && needed.contains(label))
            .toList();
    List<Integer> inner = a.labels().stream().filter(label -> !needed.contains(label)).toList();
    List<Integer> rows = a.labels().stream().filter(label -> !b.labels().contains(label)).toList();
    List<Integer> columns =
        b.labels().stream().filter(label -> !a.labels().contains(label)).toList();
    // Without a batch the operands are matrices, for which a distributed product has more plans.
    long[] lead = batch.isEmpty() ? new long[0] : new long[] {size(batch)};
    T left =
        operands.reshape(
            arranged(a, joined(joined(batch, rows), inner)), matrices(lead, rows, inner));
    T right = arranged(b, joined(joined(batch, inner), columns));
    // A batch of 1 x 1 products would waste all but one element of each register tile.
    boolean dots = size(inner) != 1 && size(rows) * size(columns) == 1;
    right =
        operands.reshape(
            right, dots ? matrices(lead, columns, inner) : matrices(lead, inner, columns));
    T product =
        dots
            ? operands.sum(operands.mul(left, right), -1)
            : size(inner) == 1 ? operands.mul(left, right) : operands.matmul(left, right);
    List<Integer> labels = joined(joined(batch, rows), columns);
    return new Term<>(operands.reshape(product, shape(labels)), labels);
  }

  private long[] matrices(long[] lead, List<Integer> rows, List<Integer> columns) {
    return LongStream.concat(Arrays.stream(lead), LongStream.of(size(rows), size(columns)))
        .toArray();
  }

  private long[] shape(List<Integer> labels) {
    return labels.stream()
        .mapToLong(label -> Objects.requireNonNull(equation.sizes().get(label)))
        .toArray();
  }

  private long size(List<Integer> labels) {
    return Layout.of(shape(labels)).count();
  }

  private static List<Integer> joined(List<Integer> first, List<Integer> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }
}
