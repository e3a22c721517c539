package kindling.nn.internal;

import java.io.Serializable;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.DataException;
import kindling.ShapeException;
import kindling.io.internal.Fields;
import kindling.nn.NamedTensors;
import kindling.tensor.Tensor;
import kindling.tensor.TensorFactory;
import org.jspecify.annotations.Nullable;

/**
 * How a table's columns become a network's inputs, and its output a prediction. There are two
 * stages. {@link #encode} makes numbers of each cell, and those are the network's {@code features}.
 * {@link #apply} standardizes them as a part of the forward pass, in f64, where a large value such
 * as a timestamp keeps its low digits.
 *
 * @param scalings for inputs other than a table's row; none if there are columns
 */
public record Preparation(List<Column> columns, List<InputScaling> scalings, Target target)
    implements Serializable {
  /** The code of a missing number. It is finite, so that the checks for NaN can stay on. */
  public static final double MISSING = -Double.MAX_VALUE;

  /** One input column. A cell is null, a number, a boolean, or anything else as its text. */
  public sealed interface Column extends Serializable
      permits Scalar, DateColumn, TextColumn, VectorColumn {
    String name();

    /** How many numbers a cell becomes. */
    int width();

    /** Writes them into a row, which holds zeros from {@code start} on. */
    void encode(@Nullable Object cell, double[] row, int start);

    /** The name under which layers find the column, unless it is one of the {@code features}. */
    default String input() {
      return NamedTensors.FEATURES.equals(name()) || !Names.isInput(name())
          ? name() + " ids"
          : name();
    }
  }

  /** A column whose cells become one number each. */
  public sealed interface Scalar extends Column permits Numeric, Categorical {
    double encode(@Nullable Object cell);

    @Override
    default void encode(@Nullable Object cell, double[] row, int start) {
      row[start] = encode(cell);
    }

    @Override
    default int width() {
      return 1;
    }
  }

  /**
   * A number less its mean, over its scale. A missing one stands for the mean.
   *
   * @param flagsMissing whether a further feature is 1 where it is missing, and else 0
   * @param format how text may write the number besides plainly, such as with a currency sign
   */
  public record Numeric(
      String name,
      double mean,
      double scale,
      boolean flagsMissing,
      Quantity.@Nullable Format format)
      implements Scalar {
    public Numeric(String name, double mean, double scale) {
      this(name, mean, scale, false);
    }

    public Numeric(String name, double mean, double scale, boolean flagsMissing) {
      this(name, mean, scale, flagsMissing, null);
    }

    /** NaN for a cell that is no number. */
    public static double read(@Nullable Object cell, Quantity.@Nullable Format format) {
      double value =
          format == null || cell instanceof Number ? Double.NaN : format.read(CellText.of(cell));
      return Double.isNaN(value) ? CellText.number(cell) : value;
    }

    @Override
    public double encode(@Nullable Object cell) {
      if (CellText.isMissing(cell)) {
        return MISSING;
      }
      double value = read(cell, format);
      if (!Double.isFinite(value) || value == MISSING) {
        throw new DataException(
            "column \""
                + Fields.brief(name)
                + "\" holds \""
                + Fields.brief(String.valueOf(cell))
                + "\", and the network was trained on finite numbers like -12.5"
                + (format == null || format.unit().isEmpty() ? "" : ", in " + format.unit() + ",")
                + " there");
      }
      return value;
    }
  }

  /**
   * What the network predicts.
   *
   * @param classes the label of each output; none for a regression
   * @param means with {@code scales}, turns each output into the label's units; none to leave them
   *     as they are
   */
  public record Target(String label, List<String> classes, List<Double> means, List<Double> scales)
      implements Serializable {
    public Target {
      classes = List.copyOf(classes);
      means = List.copyOf(means);
      scales = List.copyOf(scales);
    }
  }

  public Preparation {
    columns = List.copyOf(columns);
    scalings = List.copyOf(scalings);
  }

  public Preparation(List<Column> columns, Target target) {
    this(columns, List.of(), target);
  }

  /** With no classes, and the output as it is. With no columns, the inputs stay as they are too. */
  public Preparation(List<Column> columns, String label) {
    this(columns, new Target(label, List.of(), List.of(), List.of()));
  }

  /** For training on standardized labels, and for a part of the network. */
  public Preparation withRawOutput() {
    return withTarget(new Target(target.label(), target.classes(), List.of(), List.of()));
  }

  /** For encoding in a session with this time zone; see {@link DateColumn#zone}. */
  public Preparation in(ZoneId local) {
    return new Preparation(
        columns.stream()
            .map(each -> each instanceof DateColumn date ? date.in(local) : each)
            .toList(),
        scalings,
        target);
  }

  public Preparation withTarget(Target other) {
    return new Preparation(columns, scalings, other);
  }

  /** Whether an input of this name may be standardized, and so must come with all its digits. */
  public boolean mayScale(String input) {
    return (!columns.isEmpty() && input.equals(NamedTensors.FEATURES))
        || scaling(input, true).isPresent();
  }

  /** One input after its scaling, if it has one. */
  public Tensor scale(String input, Tensor values, boolean onlyInput) {
    return scaling(input, onlyInput).map(scaling -> scaling.apply(values)).orElse(values);
  }

  public Optional<InputScaling> scaling(String input, boolean onlyInput) {
    return scalings.stream()
        .filter(
            each ->
                each.input().equals(input)
                    || (onlyInput && each.input().equals(NamedTensors.FEATURES)))
        .findFirst();
  }

  public boolean scalesOutput() {
    return !target.means().isEmpty();
  }

  /** How many {@code features} the layers get: the numeric columns, and then their flags. */
  public int featureCount() {
    return numerics().length
        + (int) Arrays.stream(numerics()).filter(i -> numeric(i).flagsMissing()).count();
  }

  public List<Categorical> categoricals() {
    return columns.stream()
        .filter(Categorical.class::isInstance)
        .map(Categorical.class::cast)
        .toList();
  }

  /**
   * The place of each column among a table's. Letter case, spaces, dots, hyphens and underscores
   * may differ.
   */
  public int[] locate(List<String> available) {
    return ColumnNames.locate(columns.stream().map(Column::name).toList(), available);
  }

  /** How many numbers {@link #encode} makes of a row. */
  public int width() {
    int width = 0;
    for (Column column : columns) {
      width += column.width();
    }
    return width;
  }

  /** Where each column starts in an encoded row. A last entry holds the row's width. */
  public int[] starts() {
    int[] starts = new int[columns.size() + 1];
    for (int i = 0; i < columns.size(); i++) {
      starts[i + 1] = starts[i] + columns.get(i).width();
    }
    return starts;
  }

  /** The cells are in the order of the columns. */
  public double[] encode(List<? extends @Nullable Object> cells) {
    double[] row = new double[width()];
    for (int i = 0, at = 0; i < columns.size(); at += columns.get(i++).width()) {
      columns.get(i).encode(cells.get(i), row, at);
    }
    return row;
  }

  /** The names of the inputs besides {@code features} that {@link #apply} gives. */
  public List<String> namedInputs() {
    List<String> names = new ArrayList<>();
    for (Column column : columns) {
      if (!(column instanceof Numeric)) {
        names.add(column.input());
      }
      if (column instanceof DateColumn date && date.days() > 0) {
        names.add(date.dayInput());
      }
    }
    return names;
  }

  /** The standardized {@code features}, and each other column under its {@link Column#input}. */
  public Map<String, Tensor> apply(Tensor encoded) {
    if (columns.isEmpty()) {
      return Map.of(NamedTensors.FEATURES, encoded);
    }
    int[] starts = starts();
    int width = starts[columns.size()];
    if (encoded.dim() == 1 && width == 1) {
      // A plain number for each row.
      return apply(encoded.unsqueeze(1));
    }
    if (encoded.dim() == 0 || encoded.size(-1) != width) {
      throw new ShapeException(
          "the network was trained on "
              + columns.size()
              + " columns, and its input is "
              + Arrays.toString(encoded.shape())
              + (width == columns.size()
                  ? ""
                  : "; score rows with dates or text by a TableScorer"));
    }
    TensorFactory doubles = Tensor.on(encoded.device(), DType.F64);
    Tensor all = encoded.to(DType.F64);
    int[] numerics = numerics();
    Tensor numbers = numerics.length == columns.size() ? all : pick(all, starts, numerics);
    Tensor mean = doubles.of(Arrays.stream(numerics).mapToDouble(i -> numeric(i).mean()).toArray());
    Tensor scale =
        doubles.of(Arrays.stream(numerics).mapToDouble(i -> numeric(i).scale()).toArray());
    Tensor features = Tensor.where(numbers.eq(MISSING), mean, numbers).sub(mean).div(scale);
    int[] flagged = Arrays.stream(numerics).filter(i -> numeric(i).flagsMissing()).toArray();
    Map<String, Tensor> inputs = new LinkedHashMap<>();
    inputs.put(
        NamedTensors.FEATURES,
        flagged.length == 0
            ? features
            : Tensor.cat(
                List.of(features, pick(all, starts, flagged).eq(MISSING).to(DType.F64)), -1));
    for (int i = 0; i < columns.size(); i++) {
      Column column = columns.get(i);
      if (column instanceof Categorical) {
        inputs.put(column.input(), all.select(-1, starts[i]).to(DType.I64));
      } else if (column instanceof TextColumn) {
        inputs.put(column.input(), all.narrow(-1, starts[i], column.width()).to(DType.I64));
      } else if (column instanceof VectorColumn vectors) {
        long[] shape = Arrays.copyOf(all.shape(), all.dim() + 1);
        shape[all.dim() - 1] = vectors.nonzeros();
        shape[all.dim()] = 2;
        inputs.put(column.input(), all.narrow(-1, starts[i], column.width()).reshape(shape));
      } else if (column instanceof DateColumn date) {
        inputs.put(date.input(), all.narrow(-1, starts[i], date.featureCount()));
        if (date.days() > 0) {
          inputs.put(date.dayInput(), all.select(-1, starts[i + 1] - 1).to(DType.I64));
        }
      }
    }
    return inputs;
  }

  /** The output in the label's units, and then in F64. */
  public Tensor finish(Tensor output) {
    if (!scalesOutput()) {
      return output;
    }
    if (output.dim() == 0 || (output.dim() == 1 ? 1 : output.size(-1)) != target.means().size()) {
      throw new ShapeException(
          "the network was trained on "
              + target.means().size()
              + " labels to a row, and its output is "
              + Arrays.toString(output.shape()));
    }
    TensorFactory doubles = Tensor.on(output.device(), DType.F64);
    return output
        .to(DType.F64)
        .mul(doubles.of(array(target.scales())))
        .add(doubles.of(array(target.means())));
  }

  private static double[] array(List<Double> values) {
    return values.stream().mapToDouble(Double::doubleValue).toArray();
  }

  private int[] numerics() {
    return IntStream.range(0, columns.size())
        .filter(i -> columns.get(i) instanceof Numeric)
        .toArray();
  }

  private Numeric numeric(int column) {
    return (Numeric) columns.get(column);
  }

  private static Tensor pick(Tensor all, int[] starts, int[] columns) {
    int[] places = Arrays.stream(columns).map(i -> starts[i]).toArray();
    return all.indexSelect(-1, Tensor.of(places).to(DType.I64).to(all.device()));
  }
}
