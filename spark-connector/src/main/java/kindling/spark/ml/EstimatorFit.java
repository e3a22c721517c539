package kindling.spark.ml;

import static kindling.spark.internal.rows.FrameColumns.named;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import kindling.DataException;
import kindling.KindlingException;
import kindling.nn.Layers;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Preparation;
import kindling.pretrained.Pretrained;
import kindling.spark.ml.internal.BaselineCheck;
import kindling.spark.ml.internal.FitJson;
import kindling.spark.ml.internal.OutputWidth;
import kindling.spark.table.prepare.ColumnMoments;
import kindling.spark.table.prepare.DefaultNetwork;
import kindling.spark.table.prepare.FineTuning;
import kindling.spark.table.prepare.HoldOutSplit;
import kindling.spark.table.prepare.Recipe;
import kindling.spark.table.prepare.Standardizer;
import kindling.spark.train.SparkTrainer;
import kindling.train.History;
import kindling.train.Metric;
import kindling.train.Trainer;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** One fit of a classifier or a regressor: makes its network from the params, and trains it. */
final class EstimatorFit {
  /** For an input that is no short row of features, such as an image. */
  private static final List<Integer> HIDDEN_LAYERS = List.of(128);

  private static final String TOO_LARGE = "lower hiddenLayers";

  final FitColumns columns;

  /** Of the class numbers, where the label holds text. */
  final ColumnMoments labels;

  private final NeuralParams stage;
  private final @Nullable Network initial;
  private final FitRows rows;
  private final Consumer<String> notes;
  private final @Nullable Consumer<String> report;

  private final StartingPoint start;

  private final @Nullable Standardizer standardizer;

  /** The moments of the inputs that the standardizer chose; for a default network, the features. */
  private final List<ColumnMoments> inputs;

  /**
   * Runs the jobs that measure the rows.
   *
   * @param report takes the fit's progress, as JSON
   */
  EstimatorFit(
      NeuralParams stage,
      @Nullable Network initial,
      StartingPoint start,
      FitRows rows,
      Consumer<String> notes,
      @Nullable Consumer<String> report) {
    this.stage = stage;
    this.initial = initial;
    this.start = start;
    this.rows = rows;
    this.notes = notes;
    this.report = report;
    StructType schema = rows.all.schema();
    if (StageTrainer.resumesDenseFit(stage, rows.all.sparkSession())) {
      stage.setDefault(stage.sparseTables(), false);
    }
    columns = new FitColumns(stage, initial, start, rows, notes);
    Network given = start.given();
    List<ColumnMoments.Request> requests = new ArrayList<>(List.of(columns.labelRequest()));
    if (columns.table == null && start.kind().isEmpty()) {
      // A default network takes each value as a feature, so a flatten layer can stand in for it.
      Standardizer candidate =
          new Standardizer(
              StageColumns.withIds(schema),
              columns.featuresCol(),
              given == null ? List.of() : List.of(stage.getInputCols()),
              given == null ? Layers.flatten() : given.layer());
      standardizer = standardizesInputs() ? candidate : null;
      if (given == null || standardizer != null) {
        requests.addAll(candidate.requests());
      }
    } else {
      standardizer = null;
    }
    List<ColumnMoments> moments = ColumnMoments.of(columns.numbered(rows.training), requests);
    labels = moments.get(0);
    inputs = moments.subList(1, moments.size());
  }

  /** Whether a fit picks rows by their positions: to stop on, or as a sample for its network. */
  static boolean picksRows(NeuralParams stage, @Nullable Network initial, StructType schema) {
    if (StartingPoint.fineTunes(stage, initial)) {
      return false;
    }
    return stage.getEpochs() == 0
        || RawColumns.areUsed(stage, initial, schema)
        || (initial == null && stage.getLayers().isEmpty() && hiddenLayers(stage).isEmpty());
  }

  /** An empty list that the user has set asks for a linear model. */
  private static Optional<List<Integer>> hiddenLayers(NeuralParams stage) {
    List<Integer> widths = Arrays.stream(stage.getHiddenLayers()).boxed().toList();
    return Optional.of(widths).filter(set -> !set.isEmpty() || stage.isSet(stage.hiddenLayers()));
  }

  boolean hasRawColumns() {
    return columns.table != null;
  }

  /** An initial model's weights expect the inputs that they had, unless the user says otherwise. */
  private boolean standardizesInputs() {
    return stage.getStandardization()
        && (initial == null
            || (stage.isSet(stage.standardization())
                && NetworkAccess.NETWORKS.preparation(initial).isEmpty()));
  }

  /** A stage saved in format 1 may have false as its default, which applied only to its inputs. */
  boolean standardizesLabels() {
    return standardizesInputs() || (initial == null && !stage.isSet(stage.standardization()));
  }

  /** The means and scales of a regressor's labels, for the network that will predict them. */
  Preparation.Target labelScaling(Network network) {
    return FineTuning.labelScaling(
        network, Standardizer.target(columns.label.name(), labels), notes);
  }

  /** The greatest label among the validation rows too: a rare class may be there alone. */
  double greatestLabel() {
    if (columns.namedClasses != null) {
      return columns.namedClasses.classes().size() - 1;
    }
    return rows.validation == null
        ? labels.greatest()
        : Math.max(
            labels.greatest(),
            ColumnMoments.of(rows.validation, List.of(columns.labelRequest())).get(0).greatest());
  }

  /**
   * The network to train, with the preparation of its inputs. For a pretrained one, this also gives
   * the stage the defaults for fine-tuning.
   */
  Network network(long outputs) {
    Pretrained pretrained = start.pretrained();
    Network given =
        pretrained == null
            ? start.given()
            : FineTuning.network(
                pretrained,
                outputs,
                stage.getMaxLength(),
                stage.getLoraRank(),
                stage.getAugment(),
                stage.getSeed());
    if (given != null && StartingPoint.fineTunes(stage, initial)) {
      ParamDefaults.fineTuning(stage, given, labels.rows());
    }
    Preparation preparation =
        standardizer == null
            ? columns.table
            : takesSparseVectors()
                ? inputs.get(0).keepingZeros(columns.label.name())
                : standardizer.preparation(inputs, columns.label.name());
    Network network = given != null ? given : defaultNetwork(preparation, outputs);
    boolean prepares =
        preparation != null
            && (initial == null || columns.table == null)
            && !(preparation.columns().isEmpty() && preparation.scalings().isEmpty());
    return prepares && preparation != null
        ? NetworkAccess.NETWORKS.prepared(network, preparation)
        : network;
  }

  /** Whether the network is a default one that starts with a sparse linear layer. */
  private boolean takesSparseVectors() {
    return stage.getSparseTables()
        && start.given() == null
        && inputs.size() == 1
        && inputs.get(0).isWideAndSparse();
  }

  private Network defaultNetwork(@Nullable Preparation preparation, long outputs) {
    Optional<List<Integer>> hidden = hiddenLayers(stage);
    long seed = stage.getSeed();
    if (takesSparseVectors()) {
      return DefaultNetwork.sparsePerceptron(
          inputs.get(0).width(), hidden.orElse(HIDDEN_LAYERS), outputs, seed, TOO_LARGE);
    }
    if (preparation != null && !preparation.columns().isEmpty() && hidden.isEmpty()) {
      return DefaultNetwork.ensemble(
          preparation, columns.sample(preparation.width()), outputs, seed);
    }
    return columns.table != null
        ? DefaultNetwork.perceptron(columns.table, hidden.orElseThrow(), outputs, seed, TOO_LARGE)
        : DefaultNetwork.perceptron(
            inputs.get(0), hidden.orElse(HIDDEN_LAYERS), outputs, seed, TOO_LARGE);
  }

  /**
   * Where this fit gives an initial model its first standardization, converts the weights so that
   * the model still predicts what it did. {@code standardizing} is the network with all of it.
   */
  void convertInitialWeights(Network standardizing) {
    if (initial == null || columns.table != null || !standardizesInputs()) {
      return;
    }
    try {
      standardizing.loadWeights(initial);
    } catch (KindlingException e) {
      throw new KindlingException(
          "standardization: the initial model's weights are for raw values, and cannot be converted"
              + " unless linear layers with biases take its features and give its labels; leave"
              + " standardization unset, or give its layers in place of the model",
          e);
    }
  }

  Recipe recipe() {
    return new Recipe(
        picksRows(stage, initial, rows.all.schema()) ? rows.count() : labels.rows(),
        stage.getEpochs(),
        stage.getBatchSize(),
        stage.getSeed(),
        rows.validation != null);
  }

  /** Trains in place, on what {@code target} makes of the label. */
  History train(Network network, Loss loss, List<Metric> metrics, UnaryOperator<Column> target) {
    Recipe recipe = recipe();
    Trainer trainer =
        StageTrainer.of(stage, recipe, network, loss, rows.all.sparkSession())
            .metrics(metrics.toArray(Metric[]::new));
    SparkTrainer onSpark =
        columns.onSpark(report == null ? trainer : FitJson.reporting(trainer, report));
    HoldOutSplit stopping = recipe.stoppingRows();
    Dataset<Row> training = columns.used(rows.where(stopping, false), target);
    History history;
    if (recipe.stopsEarly()) {
      Dataset<Row> validation =
          columns.used(
              rows.validation != null ? rows.validation : rows.where(stopping, true), target);
      try {
        history = onSpark.fit(network, training, validation);
      } catch (DataException e) {
        if (stopping.count() > 0) {
          // Its message counts the rows of one side. Reading them all gives the row's own number.
          columns
              .onSpark(Trainer.of(loss, trainer.optimizer()))
              .start(network, columns.used(rows.training, target))
              .close();
        }
        throw e;
      }
      addNotes(history, loss, validation);
    } else {
      history = onSpark.fit(network, training);
      addNotes(history, loss, training);
    }
    if (columns.table != null && initial == null) {
      DefaultNetwork.centreUnseen(network, columns.table, columns::hasGaps);
    }
    return history;
  }

  private void addNotes(History history, Loss loss, Dataset<Row> judged) {
    FineTuning.notes(history).forEach(notes);
    rows.run(
            "measuring the baseline",
            () ->
                BaselineCheck.note(
                    history, loss, judged, columns.label.name(), stage.getWeightCol()))
        .ifPresent(notes);
  }

  /** How many values the trained network gives for a row. */
  int outputs(Network network) {
    if (network.rawInput().isEmpty()) {
      Column input = StageColumns.inputOf(rows.training, stage, network);
      return rows.run(
              "scoring the first row", () -> OutputWidth.ofFirstRow(rows.training, network, input))
          .orElseThrow(
              () ->
                  new DataException(
                      "the first training row holds null; drop such rows or fill them in"));
    }
    Column width = functions.size(StageColumns.output(rows.training, stage, network)).as("width");
    Dataset<Row> size =
        start.kind().isPresent() && StageColumns.passesOverBroken(stage)
            ? rows.training.select(width).where(named("width").gt(0))
            : rows.training.limit(1).select(width);
    return rows.run("scoring the first row", () -> size.head().getInt(0));
  }
}
