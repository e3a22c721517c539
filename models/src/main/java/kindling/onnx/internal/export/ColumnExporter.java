package kindling.onnx.internal.export;

import java.text.Normalizer;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.KindlingException;
import kindling.nn.internal.Categorical;
import kindling.nn.internal.DateColumn;
import kindling.nn.internal.Names;
import kindling.nn.internal.Preparation;
import kindling.nn.internal.TextColumn;
import kindling.nn.internal.VectorColumn;
import kindling.onnx.internal.proto.ElementType;
import kindling.onnx.internal.proto.NodeProto;
import kindling.tensor.Tensor;

/**
 * Exports the way from a table's raw columns to the numbers that {@link Preparation#encode} makes
 * of them, and from a class to its label.
 */
final class ColumnExporter {
  /** The version of {@code ai.onnx.ml} that has our form of {@code LabelEncoder}. */
  private static final int ML_OPSET = 2;

  private ColumnExporter() {}

  /** Throws if ONNX cannot express a column, and names each such. */
  static void requireExpressible(Preparation preparation) {
    List<String> refused = new ArrayList<>();
    for (Preparation.Column column : preparation.columns()) {
      if (column instanceof VectorColumn) {
        throw new KindlingException(
            "cannot export to ONNX: column "
                + Names.quoted(column.name())
                + " holds sparse vectors; train without it, or serve the model with a TableScorer");
      } else if (column instanceof TextColumn) {
        refused.add(Names.quoted(column.name()) + " (free text)");
      } else if (column instanceof Categorical category && category.buckets() > 0) {
        refused.add(Names.quoted(column.name()) + " (hashed categories)");
      }
    }
    if (!refused.isEmpty()) {
      throw new KindlingException(
          "cannot export to ONNX, which has no operator that hashes text: "
              + (refused.size() == 1 ? "column " : "columns ")
              + String.join(", ", refused)
              + "; train without "
              + (refused.size() == 1 ? "it" : "them")
              + ", or serve the model with a TableScorer");
    }
  }

  static ElementType type(Preparation.Column column) {
    return column instanceof Categorical ? ElementType.STRING : ElementType.of(DType.F64);
  }

  /** F64 {@code [rows, width]}, from an input {@code [rows]} for each column. */
  static GraphValue encode(GraphTracer graph, Preparation preparation) {
    return GraphValue.concat(
        preparation.columns().stream()
            .map(column -> graph.within(column.name(), () -> encode(graph, column)))
            .toList(),
        1);
  }

  private static GraphValue encode(GraphTracer graph, Preparation.Column column) {
    if (column instanceof Categorical category) {
      return ids(graph, category).to(DType.F64).trailing(1);
    }
    GraphValue cells = new GraphValue(graph, column.name(), Tensor.zeros(1).to(DType.F64));
    return column instanceof DateColumn date
        ? DateExporter.encode(date, cells)
        : cells.filled(cells.op("IsNaN"), Preparation.MISSING).trailing(1);
  }

  /**
   * Lists each value in the spellings that a table can hold, and lets the column say which of them
   * it knows.
   */
  private static GraphValue ids(GraphTracer graph, Categorical column) {
    // The empty text keeps the table from being empty, which ONNX does not allow.
    Set<String> spellings = new LinkedHashSet<>(List.of(""));
    for (String value : column.values()) {
      Stream.of(
              value,
              Normalizer.normalize(value, Normalizer.Form.NFD),
              value.endsWith(".0") ? value.substring(0, value.length() - 2) : value + ".0")
          .filter(text -> column.encode(text) != 0)
          .forEach(spellings::add);
    }
    NodeProto lookUp =
        labelEncoder(column.name(), graph.innerName("ids"))
            .with("keys_strings", spellings.toArray(String[]::new))
            .with(
                "values_int64s",
                spellings.stream().mapToLong(text -> (long) column.encode(text)).toArray())
            .with("default_int64", 0);
    return graph.untraced(lookUp, Tensor.of(new long[] {0}));
  }

  /** The node that gives the likeliest class's label, the first among equals. */
  static NodeProto label(GraphValue probabilities, List<String> classes, String output) {
    return labelEncoder(
            probabilities.opWith("ArgMax", Map.of("axis", 1, "keepdims", false)).name(), output)
        .with("keys_int64s", LongStream.range(0, classes.size()).toArray())
        .with("values_strings", classes.toArray(String[]::new));
  }

  private static NodeProto labelEncoder(String input, String output) {
    return NodeProto.of("ai.onnx.ml.LabelEncoder", List.of(input), output).withOpset(ML_OPSET);
  }
}
