package kindling.spark.ml;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;
import java.util.Optional;
import kindling.Device;
import kindling.KindlingException;
import kindling.nn.Network;
import kindling.nn.RawInput;
import kindling.nn.internal.NetworkAccess;
import kindling.spark.internal.rows.FrameColumns;
import kindling.spark.internal.rows.RawCells;
import kindling.spark.ml.internal.OutputChoice;
import kindling.spark.ml.internal.ScoreFunction;
import kindling.spark.ml.internal.TextParams;
import kindling.spark.ml.internal.TrainedColumns;
import org.apache.spark.ml.Transformer;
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
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructType;

/**
 * Adds any network's output for each row, flattened, to a frame or a stream. It is an {@code
 * array<float>}, or an {@code array<double>} for an F64 network or one that scales its output to a
 * label's units, and null where the features are null.
 *
 * <p>A model of {@code kindling train} finds its raw columns by itself, and a network that an
 * estimator standardized as a row of features finds that column, unless {@code featuresCol} or
 * {@code inputCols} is set. So does one whose first layer names its inputs.
 */
public final class NetworkTransformer extends Transformer
    implements ScoringParams, DefaultParamsWritable {
  private static final long serialVersionUID = 1;

  private final String uid;
  private StageFolder.State state = new StageFolder.State(null, 0);

  /** What {@link #modelPath} was when this transformer got its network. */
  private String statePath = "";

  /**
   * Takes a copy of the network, and computes on its kind of device unless {@link #setDevice} says
   * otherwise.
   */
  public NetworkTransformer(Network network) {
    this();
    state = new StageFolder.State(network.to(Device.CPU), 0);
    if (network.device().isCuda()) {
      set(device(), "cuda:" + network.device().index());
    }
  }

  /** A transformer that gets its network through {@link #setModelPath}. */
  public NetworkTransformer() {
    this(ParamDefaults.uid("networkTransformer"));
  }

  /** For Spark, which copies and loads stages through it. The transformer has no network. */
  public NetworkTransformer(String uid) {
    this.uid = uid;
    ParamDefaults.scoring(this);
    setDefault(outputCol(), "output");
    setDefault(outputName(), OutputChoice.FIRST);
    setDefault(modelPath(), "");
  }

  @Override
  public String uid() {
    return uid;
  }

  public Param<String> outputCol() {
    return TextParams.of(this, "outputCol", "the network's output");
  }

  public String getOutputCol() {
    return getOrDefault(outputCol());
  }

  public Param<String> outputName() {
    return TextParams.of(
        this,
        "outputName",
        "which named output to give; empty for the first, or * for a struct of all");
  }

  public String getOutputName() {
    return getOrDefault(outputName());
  }

  @CanIgnoreReturnValue
  public NetworkTransformer setHandleInvalid(String value) {
    set(handleInvalid(), value);
    return this;
  }

  public Param<String> modelPath() {
    return TextParams.of(
        this, "modelPath", "a saved network or stage to score with; empty for the one given");
  }

  public String getModelPath() {
    return getOrDefault(modelPath());
  }

  /** The network is read when it is first needed, and is then saved with this transformer. */
  @CanIgnoreReturnValue
  public NetworkTransformer setModelPath(String value) {
    set(modelPath(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public NetworkTransformer setFeaturesCol(String value) {
    set(featuresCol(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public NetworkTransformer setInputCols(String[] value) {
    set(inputCols(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public NetworkTransformer setDevice(String value) {
    set(device(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public NetworkTransformer setOutputCol(String value) {
    set(outputCol(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public NetworkTransformer setOutputName(String value) {
    set(outputName(), value);
    return this;
  }

  /** A copy. */
  public Network network() {
    return scored().copy();
  }

  private synchronized Network scored() {
    NetworkTransformer restored =
        ClientParams.restored(this, NetworkTransformer.class, NetworkTransformer::load);
    if (!restored.equals(this)) {
      return restored.scored();
    }
    String path = getModelPath();
    if (path.isEmpty() && !statePath.isEmpty()) {
      throw new KindlingException(
          "this NetworkTransformer's network was replaced by that of "
              + statePath
              + "; set modelPath again, or make a new one");
    } else if (!path.equals(statePath)) {
      state = new StageFolder.State(StageFolder.networkAt(path, SparkSession.active()), 0);
      statePath = path;
    }
    if (state.network() == null) {
      throw new KindlingException(
          "this NetworkTransformer has no network; make it with one, or set its modelPath");
    }
    return state.network();
  }

  private TrainedColumns columns(StructType schema) {
    return NetworkAccess.NETWORKS
        .preparation(scored())
        .filter(unused -> !isSet(featuresCol()) && getInputCols().length == 0)
        .map(preparation -> TrainedColumns.find(preparation, schema, getFeaturesCol()))
        .orElse(new TrainedColumns(List.of(), getFeaturesCol()));
  }

  /** The columns that become named inputs. None where there is one column of features. */
  private List<String> namedInputs(StructType schema) {
    return isSet(featuresCol()) || getInputCols().length > 0
        ? List.of(getInputCols())
        : FrameColumns.declaredInputs(NetworkAccess.NETWORKS.plan(scored()), schema);
  }

  /** The argument of the network's function. It refuses a column that the frame lacks. */
  private Column input(StructType schema) {
    Optional<RawInput.Kind> kind = scored().rawInput().map(RawInput::kind);
    List<String> named = namedInputs(schema);
    if (kind.isPresent()) {
      List<String> chosen =
          getInputCols().length > 0
              ? named
              : List.of(
                  isSet(featuresCol())
                      ? getFeaturesCol()
                      : RawCells.defaultColumn(kind.get(), schema));
      if (!RawCells.isEncoded(FrameColumns.find(schema, chosen.get(0)).dataType())) {
        return RawCells.select(kind.get(), schema, chosen);
      }
    }
    TrainedColumns columns = columns(schema);
    if (!columns.raw().isEmpty()) {
      return functions.struct(
          columns.raw().stream().map(FrameColumns::named).toArray(Column[]::new));
    }
    return StageColumns.inputWithLengths(schema, named, columns.features(), scored());
  }

  @Override
  public StructType transformSchema(StructType schema) {
    Column unused = input(schema);
    return StageColumns.append(
        schema, getOutputCol(), OutputChoice.of(scored(), getOutputName()).type());
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    transformSchema(data.schema());
    Column output =
        ScoreFunction.column(
            data,
            scored(),
            StageColumns.device(this),
            getOutputName(),
            input(data.schema()),
            StageColumns.passesOverBroken(this));
    return StageColumns.append(data.toDF(), getOutputCol(), output, Metadata.empty());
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
  public synchronized NetworkTransformer copy(ParamMap extra) {
    NetworkTransformer copy = defaultCopy(extra);
    copy.state = state;
    copy.statePath = statePath;
    return copy;
  }

  @Override
  public MLWriter write() {
    return StageFolder.writer(copy(ParamMap.empty()), new StageFolder.State(scored(), 0));
  }

  public static MLReader<NetworkTransformer> read() {
    return StageFolder.reader(
        NetworkTransformer.class,
        (stage, state) -> {
          stage.state = state;
          stage.statePath = stage.getModelPath();
        });
  }

  public static NetworkTransformer load(String path) {
    return read().load(path);
  }
}
