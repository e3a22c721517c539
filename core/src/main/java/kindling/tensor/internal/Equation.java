package kindling.tensor.internal;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import kindling.ShapeException;

/**
 * An einsum equation, checked against its operands. A label is a letter, or, for a dimension that
 * an ellipsis covers, a negative number that counts from the right.
 */
record Equation(List<List<Integer>> inputs, List<Integer> output, Map<Integer, Long> sizes) {
  private static final String ELLIPSIS = "...";

  static Equation parse(String text, List<long[]> operands) {
    Function<String, ShapeException> error =
        problem ->
            new ShapeException(
                "einsum: \""
                    + text
                    + "\" on "
                    + operands.stream().map(Arrays::toString).toList()
                    + ": "
                    + problem);
    String[] sides = text.replace(" ", "").split("->", -1);
    String[] terms = sides[0].split(",", -1);
    if (sides.length > 2 || terms.length != operands.size()) {
      throw error.apply(
          "needs one term for each of the " + operands.size() + " operands, and at most one arrow");
    }
    List<List<Integer>> inputs = new ArrayList<>();
    Map<Integer, Long> sizes = new TreeMap<>();
    for (int i = 0; i < terms.length; i++) {
      long[] shape = operands.get(i);
      List<Integer> labels =
          labels(terms[i], shape.length - terms[i].replace(ELLIPSIS, "").length(), error);
      if (labels.size() != shape.length) {
        throw error.apply(
            "\""
                + terms[i]
                + "\" does not name the "
                + shape.length
                + " dimensions of operand "
                + i);
      }
      for (int axis = 0; axis < shape.length; axis++) {
        int label = labels.get(axis);
        long size = shape[axis];
        long known = sizes.getOrDefault(label, 1L);
        if (size != shape[labels.indexOf(label)] || (size != known && size != 1 && known != 1)) {
          throw error.apply(
              "\""
                  + (label < 0 ? ELLIPSIS : Character.toString(label))
                  + "\" stands for sizes "
                  + known
                  + " and "
                  + size);
        }
        sizes.put(label, size == 1 ? known : size);
      }
      inputs.add(labels);
    }
    List<Integer> all = inputs.stream().flatMap(List::stream).toList();
    List<Integer> output =
        sides.length == 2
            ? labels(
                sides[1], (int) sizes.keySet().stream().filter(label -> label < 0).count(), error)
            : sizes.keySet().stream()
                .filter(label -> label < 0 || Collections.frequency(all, label) == 1)
                .toList();
    if (!all.containsAll(output) || Set.copyOf(output).size() < output.size()) {
      throw error.apply("each letter of the output must appear in it once, and in some operand");
    }
    return new Equation(inputs, output, sizes);
  }

  private static List<Integer> labels(
      String term, int covered, Function<String, ShapeException> error) {
    if (!term.matches("[a-zA-Z]*+(\\.\\.\\.)?[a-zA-Z]*+")) {
      throw error.apply("\"" + term + "\" must be letters, with at most one ellipsis");
    }
    return term.replace(ELLIPSIS, ".")
        .chars()
        .flatMap(c -> c == '.' ? IntStream.range(-covered, 0) : IntStream.of(c))
        .boxed()
        .toList();
  }
}
