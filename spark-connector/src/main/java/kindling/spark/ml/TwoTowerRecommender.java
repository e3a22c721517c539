package kindling.spark.ml;

import static kindling.spark.internal.rows.FrameColumns.find;
import static kindling.spark.internal.rows.FrameColumns.named;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.stream.Stream;
import kindling.DataException;
import kindling.KindlingException;
import kindling.ShapeException;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.nn.internal.InputUse;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Plan;
import kindling.spark.internal.rows.CellEncoder;
import kindling.spark.internal.rows.FrameColumns;
import kindling.spark.io.internal.SparkPath;
import kindling.spark.ml.internal.FitJson;
import kindling.spark.ml.internal.OutputWidth;
import kindling.spark.train.SparkTrainer;
import kindling.spark.train.internal.jobs.CancellationWatch;
import kindling.tensor.Tensor;
import kindling.train.History;
import kindling.train.Trainer;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Learns embeddings of users and items from pairs that match, such as clicks, with {@link
 * Loss#inBatchSoftmax}. A user's score for an item is the dot product of the two towers' outputs.
 */
public final class TwoTowerRecommender extends Estimator<TwoTowerModel>
    implements TwoTowerParams, DefaultParamsWritable {
  private static final long serialVersionUID = 1;
  private static final String COUNT = "(item's count)";
  private static final String LABEL = "(item's id)";

  private final String uid;

  public TwoTowerRecommender() {
    this(ParamDefaults.uid("twoTowerRecommender"));
  }

  public TwoTowerRecommender(String uid) {
    this.uid = uid;
    ParamDefaults.twoTowers(this);
  }

  @Override
  public String uid() {
    return uid;
  }

  @CanIgnoreReturnValue
  public TwoTowerRecommender setUserCols(String[] value) {
    set(userCols(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public TwoTowerRecommender setItemCols(String[] value) {
    set(itemCols(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public TwoTowerRecommender setUserLayers(String value) {
    set(userLayers(), value);
    return this;
  }

  /** These layers, one after another, with their first values. */
  @CanIgnoreReturnValue
  public TwoTowerRecommender setUserLayers(Layer first, Layer... others) {
    return setUserLayers(NeuralEstimator.toJson(first, others));
  }

  @CanIgnoreReturnValue
  public TwoTowerRecommender setItemLayers(String value) {
    set(itemLayers(), value);
    return this;
  }

  /** These layers, one after another, with their first values. */
  @CanIgnoreReturnValue
  public TwoTowerRecommender setItemLayers(Layer first, Layer... others) {
    return setItemLayers(NeuralEstimator.toJson(first, others));
  }

  @CanIgnoreReturnValue
  public TwoTowerRecommender setTemperature(double value) {
    set(temperature(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public TwoTowerRecommender setLogQ(boolean value) {
    set(logQ(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public TwoTowerRecommender setWeightCol(String value) {
    set(weightCol(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public TwoTowerRecommender setOptimizer(String value) {
    set(optimizer(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public TwoTowerRecommender setLearningRate(double value) {
    set(learningRate(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public TwoTowerRecommender setEpochs(int value) {
    set(epochs(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public TwoTowerRecommender setBatchSize(int value) {
    set(batchSize(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public TwoTowerRecommender setShards(int value) {
    set(shards(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public TwoTowerRecommender setCheckpointDir(String value) {
    set(checkpointDir(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public TwoTowerRecommender setCheckpointInterval(int value) {
    set(checkpointInterval(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public TwoTowerRecommender setSeed(long value) {
    set(seed(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public TwoTowerRecommender setDevice(String value) {
    set(device(), value);
    return this;
  }

  @Override
  public StructType transformSchema(StructType schema) {
    if (getUserCols().length == 0
        || getItemCols().length == 0
        || getUserLayers().isEmpty()
        || getItemLayers().isEmpty()) {
      throw new KindlingException(
          "a TwoTowerRecommender needs userCols, itemCols, userLayers and itemLayers");
    }
    inputs().forEach(name -> find(schema, name));
    StructField unused = Ranking.id(find(schema, getItemCols()[0]));
    if (!getWeightCol().isEmpty()) {
      StageColumns.requireNumbers(schema, List.of(getWeightCol()));
    }
    return TwoTowerModel.withOutputs(this, schema);
  }

  private List<String> inputs() {
    return Stream.of(getUserCols(), getItemCols()).flatMap(Stream::of).distinct().toList();
  }

  @Override
  public TwoTowerModel fit(Dataset<?> data) {
    TwoTowerRecommender stage = restored();
    stage.transformSchema(data.schema());
    if (data.isStreaming()) {
      throw new DataException(
          "a streaming frame has no last row; train on a batch of it, as in foreachBatch");
    }
    SparkSession spark = data.sparkSession();
    String key = ClientParams.get(this, ClientParams.REPORT_KEY);
    Trainer trainer = stage.trainer(spark);
    SparkTrainer onSpark =
        SparkTrainer.of(
            key.isEmpty()
                ? trainer
                : FitJson.reporting(trainer, json -> spark.conf().set(key, json)));
    Network network = stage.network();
    History history =
        CancellationWatch.over(
            spark.sparkContext(), () -> stage.train(onSpark, network, data.toDF()));
    if (!key.isEmpty()) {
      spark.conf().set(key + ".summary", FitJson.of(history, List.of()).toString());
    }
    return stage
        .copyValues(new TwoTowerModel(uid, network, history), ParamMap.empty())
        .setParent(this);
  }

  private Network network() {
    List<Layer> branches = new ArrayList<>();
    branches.add(tower(TwoTowerModel.USER, getUserCols(), getUserLayers()));
    branches.add(tower(TwoTowerModel.ITEM, getItemCols(), getItemLayers()));
    if (getLogQ()) {
      branches.add(Layers.input(COUNT));
    }
    return Network.of(getSeed(), Layers.concat(branches.toArray(Layer[]::new)));
  }

  private static Layer tower(String name, String[] columns, String layers) {
    return Layers.named(name, Layers.input(columns[0]), Layers.fromJson(layers));
  }

  private Trainer trainer(SparkSession spark) {
    Trainer trainer =
        Trainer.of(
                Loss.inBatchSoftmax().temperature(getTemperature()).logQ(getLogQ()),
                StageTrainer.optimizer(getOptimizer(), getLearningRate(), 0))
            .epochs(getEpochs())
            .batchSize(getBatchSize())
            .seed(getSeed())
            .device(StageColumns.device(getDevice()));
    if (getShards() > 0) {
      trainer = trainer.shards(getShards());
    }
    return getCheckpointDir().isEmpty()
        ? trainer
        : trainer.checkpoints(
            SparkPath.of(getCheckpointDir(), spark).locationText(), getCheckpointInterval());
  }

  private History train(SparkTrainer onSpark, Network network, Dataset<Row> frame) {
    List<String> used = new ArrayList<>(inputs());
    if (!getWeightCol().isEmpty() && !used.contains(getWeightCol())) {
      used.add(getWeightCol());
    }
    // Only the columns that the stage names: the trainer would take an exampleWeight unasked.
    Dataset<Row> rows =
        frame.select(
            used.stream()
                .map(name -> named(find(frame.schema(), name).name()).as(name))
                .toArray(Column[]::new));
    requireOneWidth(network, rows);
    Column item = named(getItemCols()[0]);
    List<String> inputs = new ArrayList<>(inputs());
    if (getLogQ()) {
      inputs.add(COUNT);
      Dataset<Row> counts = rows.groupBy(item).agg(functions.count("*").as(COUNT));
      // A join's order follows the cluster, and a fit follows the order of its rows.
      rows =
          rows.join(counts, new String[] {getItemCols()[0]}, "left")
              .orderBy(used.stream().map(FrameColumns::named).toArray(Column[]::new));
    }
    // Hashed, since the loss takes some ids, such as only 0 and 1, for a mistake.
    Dataset<Row> labelled = rows.withColumn(LABEL, functions.xxhash64(item));
    SparkTrainer reading = onSpark.inputCols(inputs.toArray(String[]::new)).labelCol(LABEL);
    return (getWeightCol().isEmpty() ? reading : reading.weightCol(getWeightCol()))
        .fit(network, withoutUnreadStrings(network, labelled));
  }

  /**
   * Puts zeros in place of strings that no layer reads, such as the id of an item whose tower reads
   * only its traits. The trainer would refuse them. A null stays, to be refused.
   */
  private Dataset<Row> withoutUnreadStrings(Network network, Dataset<Row> rows) {
    Map<String, Integer> anyRanks = new HashMap<>();
    inputs().forEach(name -> anyRanks.put(name, 0));
    Map<String, InputUse> uses = NetworkAccess.NETWORKS.inputUses(network.layer(), anyRanks);
    Map<String, Column> zeros = new HashMap<>();
    for (String name : inputs()) {
      if (Objects.requireNonNull(uses.get(name)).kind() == InputUse.Kind.UNUSED
          && CellEncoder.holdsStrings(find(rows.schema(), name).dataType())) {
        zeros.put(name, functions.when(named(name).isNotNull(), 0));
      }
    }
    return rows.withColumns(zeros);
  }

  /** The loss cuts the output in the middle, so it cannot see that two towers differ in width. */
  private void requireOneWidth(Network network, Dataset<Row> rows) {
    OptionalInt user = width(network, TwoTowerModel.USER, getUserCols(), getUserLayers(), rows);
    OptionalInt item = width(network, TwoTowerModel.ITEM, getItemCols(), getItemLayers(), rows);
    if (user.isPresent() && item.isPresent() && !user.equals(item)) {
      throw new ShapeException(
          "userLayers give "
              + user.getAsInt()
              + " values for a row, and itemLayers give "
              + item.getAsInt()
              + "; both towers must end in the same width");
    }
  }

  /**
   * Runs a tower on the network's own weights, since {@link Network#part} would copy its tables.
   */
  private static OptionalInt width(
      Network network, String name, String[] columns, String layers, Dataset<Row> rows) {
    List<Plan.Slot> slots = NetworkAccess.NETWORKS.plan(network).slots();
    List<Tensor> values = NetworkAccess.NETWORKS.values(network);
    Map<String, Tensor> weights = new HashMap<>();
    for (int slot = 0; slot < slots.size(); slot++) {
      weights.put(slots.get(slot).name(), values.get(slot));
    }
    // At the same depth as in the whole network, the weights have the same names.
    Layer alone = Layers.sequential(Layers.sequential(tower(name, columns, layers)));
    Network tower = NetworkAccess.NETWORKS.of(alone, network.dtype(), weights);
    return OutputWidth.ofFirstRow(
        rows, tower, StageColumns.inputWithLengths(rows.schema(), List.of(columns), "", tower));
  }

  private TwoTowerRecommender restored() {
    return ClientParams.restored(this, TwoTowerRecommender.class, TwoTowerRecommender::load);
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
  public TwoTowerRecommender copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  @Override
  public MLWriter write() {
    return StageFolder.writer(restored().copy(ParamMap.empty()), new StageFolder.State(null, 0));
  }

  public static MLReader<TwoTowerRecommender> read() {
    return StageFolder.reader(TwoTowerRecommender.class, (stage, state) -> {});
  }

  public static TwoTowerRecommender load(String path) {
    return read().load(path);
  }
}
