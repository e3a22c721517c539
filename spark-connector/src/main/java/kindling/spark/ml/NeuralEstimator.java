package kindling.spark.ml;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import kindling.DataException;
import kindling.Device;
import kindling.KindlingException;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.nn.Network;
import kindling.spark.ml.internal.FitJson;
import kindling.spark.train.internal.jobs.CancellationWatch;
import kindling.train.History;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The setters that {@link NeuralClassifier} and {@link NeuralRegressor} share.
 *
 * @param <E> the estimator itself
 * @param <M> its model
 */
public abstract sealed class NeuralEstimator<
        E extends NeuralEstimator<E, M>, M extends NeuralModel<M>>
    extends Estimator<M> implements NeuralParams, DefaultParamsWritable
    permits NeuralClassifier, NeuralRegressor {
  private static final long serialVersionUID = 1;

  private static final Logger LOG = LoggerFactory.getLogger(NeuralEstimator.class);

  private final String uid;
  @Nullable Network initial;

  NeuralEstimator(String uid) {
    this.uid = uid;
  }

  @SuppressWarnings("unchecked")
  private E self() {
    return (E) this;
  }

  @Override
  public String uid() {
    return uid;
  }

  @CanIgnoreReturnValue
  public E setFeaturesCol(String value) {
    set(featuresCol(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setInputCols(String[] value) {
    set(inputCols(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setDevice(String value) {
    set(device(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setLabelCol(String value) {
    set(labelCol(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setPredictionCol(String value) {
    set(predictionCol(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setWeightCol(String value) {
    set(weightCol(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setValidationIndicatorCol(String value) {
    set(validationIndicatorCol(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setPatience(int value) {
    set(patience(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setHiddenLayers(int[] value) {
    set(hiddenLayers(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setLayers(String value) {
    set(layers(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setStandardization(boolean value) {
    set(standardization(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setOptimizer(String value) {
    set(optimizer(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setLearningRate(double value) {
    set(learningRate(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setSchedule(String value) {
    set(schedule(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setWeightDecay(double value) {
    set(weightDecay(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setClipNorm(double value) {
    set(clipNorm(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setMovingAverage(boolean value) {
    set(movingAverage(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setSparseTables(boolean value) {
    set(sparseTables(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setCategoricalCols(String[] value) {
    set(categoricalCols(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setNumericCols(String[] value) {
    set(numericCols(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setEpochs(int value) {
    set(epochs(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setBatchSize(int value) {
    set(batchSize(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setShards(int value) {
    set(shards(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setMaxWorkers(int value) {
    set(maxWorkers(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setMetrics(String[] value) {
    set(metrics(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setCheckpointDir(String value) {
    set(checkpointDir(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setCheckpointInterval(int value) {
    set(checkpointInterval(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setInitialModelPath(String value) {
    set(initialModelPath(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setSeed(long value) {
    set(seed(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setPretrained(String value) {
    set(pretrained(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setMaxLength(int value) {
    set(maxLength(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setLoraRank(int value) {
    set(loraRank(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setAugment(boolean value) {
    set(augment(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setPrecision(String value) {
    set(precision(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setRecomputeActivations(boolean value) {
    set(recomputeActivations(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public E setHandleInvalid(String value) {
    set(handleInvalid(), value);
    return self();
  }

  /** Sets {@link #layers} to these layers, one after another, with their first values. */
  @CanIgnoreReturnValue
  public E setLayers(Layer first, Layer... others) {
    return setLayers(toJson(first, others));
  }

  static String toJson(Layer first, Layer... others) {
    return Layers.toJson(
        Layers.sequential(
            Stream.concat(Stream.of(first), Arrays.stream(others)).toArray(Layer[]::new)));
  }

  /**
   * Goes on from a copy of this network, in place of new layers. Its weights, its frozen layers and
   * its standardization are kept, and are saved with the estimator. A network that does not
   * standardize begins to only if {@link #standardization} is set to true.
   */
  @CanIgnoreReturnValue
  public E setInitialModel(Network network) {
    initial = network.to(Device.CPU);
    ParamDefaults.initialModel(this, network);
    return self();
  }

  public Optional<Network> getInitialModel() {
    return Optional.ofNullable(initial).map(Network::copy);
  }

  @Override
  public boolean hasParam(String name) {
    return ClientParams.named(this, name).isPresent() || super.hasParam(name);
  }

  @Override
  public Param<Object> getParam(String name) {
    return ClientParams.named(this, name).orElseGet(() -> super.getParam(name));
  }

  @Override
  public E copy(ParamMap extra) {
    E copy = defaultCopy(extra);
    copy.initial = initial;
    return copy;
  }

  @Override
  public MLWriter write() {
    E stage = completeCopy();
    return StageFolder.writer(stage, new StageFolder.State(stage.initial, 0));
  }

  /** See {@link ClientParams#restored}. */
  abstract E restored();

  private E completeCopy() {
    E copy = restored().copy(ParamMap.empty());
    return ClientParams.get(this, ClientParams.NO_HIDDEN_LAYERS).isEmpty()
        ? copy
        : copy.setHiddenLayers(new int[0]);
  }

  abstract M train(EstimatorFit fit);

  /** Checks the columns, and trains with what Params refer to: a saved stage, or a network. */
  M fitTo(Dataset<?> data) {
    E stage = completeCopy();
    SparkSession spark = data.sparkSession();
    if (!getInitialModelPath().isEmpty()) {
      if (stage.initial != null) {
        throw new KindlingException(
            "this estimator has both an initial model and an initialModelPath; give only one");
      }
      stage.setInitialModel(StageFolder.networkAt(getInitialModelPath(), spark));
    }
    stage.transformSchema(data.schema());
    if (data.isStreaming()) {
      throw new DataException(
          "a streaming frame has no last row; train on a batch of it, as in foreachBatch");
    }
    String key = ClientParams.get(this, ClientParams.REPORT_KEY);
    Consumer<String> report = key.isEmpty() ? null : json -> spark.conf().set(key, json);
    List<String> notes = new ArrayList<>();
    M model =
        CancellationWatch.over(
            spark.sparkContext(), () -> stage.fitRows(data.toDF(), notes, report));
    model.notes = List.copyOf(notes);
    if (report == null) {
      notes.forEach(LOG::warn);
    } else {
      // A Spark Connect client may call neither summary() nor notes().
      spark.conf().set(key + ".summary", FitJson.of(model.summary(), notes).toString());
    }
    return model.setParent(this);
  }

  M fitRows(Dataset<Row> frame, List<String> notes, @Nullable Consumer<String> report) {
    StartingPoint start = StartingPoint.of(this, initial);
    StructType schema = frame.schema();
    try (FitRows rows =
        new FitRows(
            this,
            frame,
            start.inputs(this, schema),
            EstimatorFit.picksRows(this, initial, schema))) {
      return train(new EstimatorFit(this, initial, start, rows, notes::add, report));
    }
  }

  /** Gives a model what its fit made, and this estimator's parameters. */
  M finish(M model, StageFolder.State state, History history) {
    model.state = state;
    model.history = history;
    return copyValues(model, ParamMap.empty());
  }
}
