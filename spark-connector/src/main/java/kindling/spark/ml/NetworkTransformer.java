package kindling.spark.ml;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;
import kindling.Device;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.spark.internal.rows.FrameColumns;
import kindling.spark.ml.internal.ScoreFunction;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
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
 * {@code inputCols} is set.
 */
public final class NetworkTransformer extends Transformer
    implements ScoringParams, DefaultParamsWritable {
  private static final long serialVersionUID = 1;

  private final String uid;
  private StageFolder.State state = new StageFolder.State(null, 0);

  /**
   * Takes a copy of the network, and computes on its kind of device unless {@link #setDevice} says
   * otherwise.
   */
  public NetworkTransformer(Network network) {
    this(ParamDefaults.uid("networkTransformer"));
    state = new StageFolder.State(network.to(Device.CPU), 0);
    if (network.device().isCuda()) {
      set(device(), "cuda:" + network.device().index());
    }
  }

  /** For Spark, which copies and loads stages through it. The transformer has no network. */
  public NetworkTransformer(String uid) {
    this.uid = uid;
    ParamDefaults.scoring(this);
    setDefault(outputCol(), "output");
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

  /** A copy. */
  public Network network() {
    return state.required().copy();
  }

  private TrainedColumns columns(StructType schema) {
    return NetworkAccess.NETWORKS
        .preparation(state.required())
        .filter(unused -> !isSet(featuresCol()) && getInputCols().length == 0)
        .map(preparation -> TrainedColumns.find(preparation, schema, getFeaturesCol()))
        .orElse(new TrainedColumns(List.of(), getFeaturesCol()));
  }

  @Override
  public StructType transformSchema(StructType schema) {
    TrainedColumns columns = columns(schema);
    if (columns.raw().isEmpty()) {
      (getInputCols().length > 0 ? List.of(getInputCols()) : List.of(columns.features()))
          .forEach(name -> FrameColumns.find(schema, name));
    }
    return StageColumns.append(schema, getOutputCol(), ScoreFunction.resultType(state.required()));
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    transformSchema(data.schema());
    TrainedColumns columns = columns(data.schema());
    Column input =
        columns.raw().isEmpty()
            ? StageColumns.input(data, this, columns.features())
            : functions.struct(
                columns.raw().stream().map(FrameColumns::named).toArray(Column[]::new));
    Column output = ScoreFunction.column(data, state.required(), StageColumns.device(this), input);
    return StageColumns.append(data.toDF(), getOutputCol(), output, Metadata.empty());
  }

  @Override
  public NetworkTransformer copy(ParamMap extra) {
    NetworkTransformer copy = defaultCopy(extra);
    copy.state = state;
    return copy;
  }

  @Override
  public MLWriter write() {
    return StageFolder.writer(
        DefaultParamsWritable.super.write(), new StageFolder.State(state.required(), 0));
  }

  public static MLReader<NetworkTransformer> read() {
    return StageFolder.reader(NetworkTransformer.class, (stage, state) -> stage.state = state);
  }

  public static NetworkTransformer load(String path) {
    return read().load(path);
  }
}
