package kindling.spark.table.prepare;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;
import kindling.nn.Embedding;
import kindling.nn.Init;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.nn.NamedTensors;
import kindling.nn.internal.Categorical;
import kindling.nn.internal.DateColumn;
import kindling.nn.internal.Preparation;
import kindling.nn.internal.TextColumn;
import kindling.nn.internal.VectorColumn;
import kindling.nn.internal.layers.IdDropout;
import kindling.nn.internal.layers.PiecewiseLinear;
import kindling.tensor.Tensor;

/**
 * The first layer of a default network, which makes one vector of a table's prepared columns. Its
 * branches are the categories, the numbers, the days, the texts and the wide vectors, in that
 * order.
 */
final class InputLayers {
  /** Embeddings start small, so that a category with few rows stays near the others. */
  private static final Init FIRST_VECTORS = Init.normal(0, 0.1);

  private static final int WIDEST_CATEGORY = 16;
  private static final int TEXT_WIDTH = 16;

  // In the ensemble a column gets this many values, and fewer where all would exceed the budget.
  private static final int WIDTH = 8;
  private static final int BUDGET = 256;

  /** The share of rows that train without their day, as rows of later days are scored. */
  private static final double UNKNOWN_DAYS = 0.2;

  private final Preparation preparation;
  private final List<Layer> branches = new ArrayList<>();
  private long width;

  private InputLayers(Preparation preparation, ToIntFunction<Categorical> categoryWidth) {
    this.preparation = preparation;
    for (Categorical column : preparation.categoricals()) {
      int own = categoryWidth.applyAsInt(column);
      Embedding table = Layers.embedding(column.idCount(), own);
      add(
          own,
          Layers.input(column.input()),
          column.buckets() > ColumnStatistics.DENSE_BUCKETS
              ? table.sparse(true)
              : table.weightInit(FIRST_VECTORS));
    }
  }

  /** For a perceptron, which takes the numbers as they are. */
  static InputLayers plain(Preparation preparation) {
    InputLayers inputs =
        new InputLayers(
            preparation,
            column -> (int) Math.min(WIDEST_CATEGORY, 1 + Math.ceil(Math.sqrt(column.idCount()))));
    inputs.addNumbers();
    inputs.addTexts();
    inputs.addVectors();
    return inputs;
  }

  /** For the ensemble, which embeds the numbers too. */
  static InputLayers embedding(Preparation preparation, TrainingSample sample) {
    Map<String, Tensor> prepared = preparation.apply(sample.features());
    int categoryWidth = share(preparation.categoricals().size(), WIDTH / 2);
    InputLayers inputs = new InputLayers(preparation, column -> categoryWidth);
    long count = inputs.numberCount();
    if (count == 0 || count > DefaultNetwork.MOST_EMBEDDED_NUMBERS) {
      inputs.addNumbers();
    } else {

      List<Tensor> numbers = new ArrayList<>();
      numbers.add(prepared.get(NamedTensors.FEATURES));
      inputs.dates().forEach(date -> numbers.add(prepared.get(date.input())));
      int each = share(count, 2);
      inputs.add(
          count * each,
          inputs.numbers(),
          new PiecewiseLinear(
              Knots.of(Tensor.cat(numbers, 1), inputs.columns(Preparation.Numeric.class).toList()),
              each));
    }
    inputs
        .dates()
        .filter(
            date ->
                date.days() > 0
                    && sample.differsBetween(
                        requireNonNull(prepared.get(date.dayInput())), date.days() + 1L))
        .forEach(inputs::addDays);
    inputs.addTexts();
    inputs.addVectors();
    return inputs;
  }

  private static int share(long columns, int least) {
    return (int) Math.max(least, Math.min(WIDTH, BUDGET / Math.max(1, columns)));
  }

  private Stream<DateColumn> dates() {
    return columns(DateColumn.class);
  }

  private <T> Stream<T> columns(Class<T> kind) {
    return preparation.columns().stream().filter(kind::isInstance).map(kind::cast);
  }

  private long numberCount() {
    return preparation.featureCount() + dates().mapToLong(DateColumn::featureCount).sum();
  }

  /** The {@code features}, and then those of the dates. */
  private Layer numbers() {
    Layer[] parts =
        Stream.concat(
                Stream.of(Layers.identity()).limit(preparation.featureCount()),
                dates().map(date -> Layers.input(date.input())))
            .toArray(Layer[]::new);
    return parts.length == 1 ? parts[0] : Layers.concat(parts);
  }

  private void addNumbers() {
    if (numberCount() > 0) {
      add(numberCount(), numbers());
    }
  }

  /** A day starts out as an unknown one, whose vector is zero. */
  private void addDays(DateColumn date) {
    add(
        WIDTH,
        Layers.input(date.dayInput()),
        new IdDropout(UNKNOWN_DAYS),
        Layers.embedding(date.days() + 1L, WIDTH).paddingIndex(0).weightInit(Init.zeros()));
  }

  /** A word that training did not see keeps its vector of nearly zeros, and so says nothing. */
  private void addTexts() {
    for (Preparation.Column column : preparation.columns()) {
      if (column instanceof TextColumn text) {
        add(
            TEXT_WIDTH,
            Layers.input(text.input()),
            Layers.embeddingBag(text.buckets() + 1L, TEXT_WIDTH)
                .paddingIndex(0)
                .lengthPower(0.5)
                .weightInit(Init.normal(0, 0.001)));
      }
    }
  }

  private void addVectors() {
    columns(VectorColumn.class)
        .forEach(
            vectors ->
                add(
                    TEXT_WIDTH,
                    Layers.input(vectors.input()),
                    Layers.sparseLinear(vectors.size(), TEXT_WIDTH).bias(false)));
  }

  private void add(long outputs, Layer... layers) {
    branches.add(layers.length == 1 ? layers[0] : Layers.sequential(layers));
    width += outputs;
  }

  Layer layer() {
    return Layers.concat(branches.toArray(Layer[]::new));
  }

  long width() {
    return width;
  }
}
