package kindling.spark.table.prepare;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.DataException;
import kindling.nn.Layer;
import kindling.nn.NamedTensors;
import kindling.nn.internal.InputScaling;
import kindling.nn.internal.InputUse;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Preparation;
import kindling.spark.internal.rows.CellEncoder;
import kindling.spark.internal.rows.FrameColumns;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Chooses which of a network's inputs to standardize, and makes a preparation of their moments. */
public final class Standardizer {
  private record Candidate(String name, StructField column, InputUse use) {}

  private final String featuresColumn;
  private final boolean namedInputs;
  private final List<Candidate> inputs = new ArrayList<>();

  /**
   * @param featuresColumn the network's one input, if there are no {@code inputColumns}
   * @param inputColumns columns that the layers ask for by name
   */
  public Standardizer(
      StructType schema, String featuresColumn, List<String> inputColumns, Layer layers) {
    this.featuresColumn = featuresColumn;
    namedInputs = !inputColumns.isEmpty();
    Map<String, CellEncoder> encoders = new LinkedHashMap<>();
    Map<String, Integer> ranks = new LinkedHashMap<>();
    for (String column : namedInputs ? inputColumns : List.of(featuresColumn)) {
      String name = namedInputs ? column : NamedTensors.FEATURES;
      CellEncoder encoder = new CellEncoder(name, FrameColumns.find(schema, column), DType.F64);
      encoders.put(name, encoder);
      ranks.put(name, encoder.rank());
    }
    Map<String, InputUse> uses = NetworkAccess.NETWORKS.inputUses(layers, ranks);
    encoders.forEach(
        (name, encoder) -> {
          InputUse use = Objects.requireNonNull(uses.get(name));
          // A user's own layer may take whole numbers as ids.
          if (use.kind() == InputUse.Kind.AMOUNTS
              || (use.kind() == InputUse.Kind.UNKNOWN
                  && encoder.field().dtype().isFloatingPoint())) {
            inputs.add(
                new Candidate(name, FrameColumns.find(schema, encoder.field().column()), use));
          }
        });
  }

  public List<ColumnMoments.Request> requests() {
    return inputs.stream()
        .map(
            input ->
                new ColumnMoments.Request(
                    input.column(),
                    input.use().axis(),
                    ColumnMoments.MOST_FEATURES / inputs.size()))
        .toList();
  }

  /** The preparation, given the moments for {@link #requests}. It does not scale the output. */
  public Preparation preparation(List<ColumnMoments> moments, String label) {
    List<InputScaling> scalings = new ArrayList<>();
    for (int i = 0; i < inputs.size(); i++) {
      Candidate input = inputs.get(i);
      ColumnMoments column = moments.get(i);
      if (!column.isMeasured()) {
        continue;
      }
      if (!namedInputs && column.isTabular()) {
        return new Preparation(columns(column.asInput(featuresColumn)), label);
      }
      if (input.use().first()) {
        scalings.add(column.asInput(NamedTensors.FEATURES));
      }
      if (!input.use().first()
          || (input.use().asked() && !input.name().equals(NamedTensors.FEATURES))) {
        scalings.add(column.asInput(input.name()));
      }
    }
    return new Preparation(List.of(), scalings, new Preparation(List.of(), label).target());
  }

  private static List<Preparation.Column> columns(InputScaling vector) {
    return IntStream.range(0, vector.means().length)
        .<Preparation.Column>mapToObj(
            i ->
                new Preparation.Numeric(
                    vector.input() + "[" + i + "]", vector.means()[i], vector.scales()[i]))
        .toList();
  }

  public static Preparation.Target target(String label, ColumnMoments moments) {
    if (moments.width() > ColumnMoments.MOST_FEATURES) {
      throw new DataException(
          "column \""
              + label
              + "\" has "
              + moments.width()
              + " values in a row, and a model can standardize a label of at most "
              + ColumnMoments.MOST_FEATURES
              + "; scale the columns yourself, and set standardization to false");
    }
    InputScaling scaling = moments.asLabel(label);
    return new Preparation.Target(
        label,
        List.of(),
        Arrays.stream(scaling.means()).boxed().toList(),
        Arrays.stream(scaling.scales()).boxed().toList());
  }
}
