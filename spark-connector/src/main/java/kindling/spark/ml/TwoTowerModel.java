package kindling.spark.ml;

import static kindling.spark.internal.rows.FrameColumns.named;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import kindling.DataException;
import kindling.Device;
import kindling.KindlingException;
import kindling.nn.Network;
import kindling.spark.ml.internal.OutputChoice;
import kindling.spark.ml.internal.ScoreFunction;
import kindling.train.History;
import org.apache.spark.ml.Model;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link TwoTowerRecommender} has learned. It adds {@code userEmbedding} to a frame that has
 * the user's columns, {@code itemEmbedding} to one that has the item's, and their dot product as
 * {@code prediction} to one that has both. Null gives null.
 */
public final class TwoTowerModel extends Model<TwoTowerModel>
    implements TwoTowerParams, DefaultParamsWritable {
  private static final long serialVersionUID = 1;
  static final String USER = "user";
  static final String ITEM = "item";
  static final String USER_EMBEDDING = "userEmbedding";
  static final String ITEM_EMBEDDING = "itemEmbedding";
  private static final String PREDICTION = "prediction";

  private final String uid;
  private StageFolder.State state;
  private transient @Nullable History history;

  /** For Spark Connect, which finds a stage through it. The model has no network. */
  public TwoTowerModel() {
    this(ParamDefaults.uid("twoTowerRecommender"));
  }

  /** For Spark, which copies and loads stages through it. The model has no network. */
  public TwoTowerModel(String uid) {
    this(uid, null, null);
  }

  TwoTowerModel(String uid, @Nullable Network network, @Nullable History history) {
    this.uid = uid;
    this.state = new StageFolder.State(network, 0);
    this.history = history;
    ParamDefaults.twoTowers(this);
  }

  @Override
  public String uid() {
    return uid;
  }

  @CanIgnoreReturnValue
  public TwoTowerModel setDevice(String value) {
    set(device(), value);
    return this;
  }

  /** A copy of the user's tower. Its inputs have the names of the columns. */
  public Network userTower() {
    return state.required().part(USER);
  }

  /** A copy of the item's tower. */
  public Network itemTower() {
    return state.required().part(ITEM);
  }

  /** As in MLlib, a model that was loaded has none. */
  public boolean hasSummary() {
    return history != null;
  }

  /** The fit's losses and timing. */
  public History summary() {
    if (history == null) {
      throw new KindlingException("a model that was loaded has no training summary");
    }
    return history;
  }

  private static boolean has(StructType schema, String[] columns) {
    return Stream.of(columns)
        .allMatch(name -> Stream.of(schema.fieldNames()).anyMatch(name::equalsIgnoreCase));
  }

  static StructType withOutputs(TwoTowerParams stage, StructType schema) {
    boolean users = has(schema, stage.getUserCols());
    boolean items = has(schema, stage.getItemCols());
    if (!users && !items) {
      throw new DataException(
          "the frame needs the user's columns "
              + Arrays.toString(stage.getUserCols())
              + " or the item's "
              + Arrays.toString(stage.getItemCols())
              + ", and has "
              + Arrays.toString(schema.fieldNames()));
    }
    DataType floats = DataTypes.createArrayType(DataTypes.FloatType, false);
    StructType all = users ? StageColumns.append(schema, USER_EMBEDDING, floats) : schema;
    all = items ? StageColumns.append(all, ITEM_EMBEDDING, floats) : all;
    return users && items ? StageColumns.append(all, PREDICTION, DataTypes.DoubleType) : all;
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return withOutputs(this, schema);
  }

  private static Column embedding(
      Dataset<?> frame, Network tower, String[] columns, Device device) {
    Column inputs = StageColumns.inputWithLengths(frame.schema(), List.of(columns), "", tower);
    return ScoreFunction.column(frame, tower, device, OutputChoice.FIRST, inputs);
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    transformSchema(data.schema());
    boolean users = has(data.schema(), getUserCols());
    boolean items = has(data.schema(), getItemCols());
    Device device = StageColumns.device(getDevice());
    Dataset<Row> frame = data.toDF();
    if (users) {
      frame =
          frame.withColumn(USER_EMBEDDING, embedding(frame, userTower(), getUserCols(), device));
    }
    if (items) {
      frame =
          frame.withColumn(ITEM_EMBEDDING, embedding(frame, itemTower(), getItemCols(), device));
    }
    if (!users || !items) {
      return frame;
    }
    Column products =
        functions.zip_with(
            named(USER_EMBEDDING),
            named(ITEM_EMBEDDING),
            (a, b) -> a.cast(DataTypes.DoubleType).multiply(b));
    return frame.withColumn(
        PREDICTION, functions.aggregate(products, functions.lit(0.0), Column::plus));
  }

  @Override
  public TwoTowerModel copy(ParamMap extra) {
    return copyValues(new TwoTowerModel(uid, state.network(), history), extra).setParent(parent());
  }

  @Override
  public MLWriter write() {
    return StageFolder.writer(copy(ParamMap.empty()), state);
  }

  public static MLReader<TwoTowerModel> read() {
    return StageFolder.reader(TwoTowerModel.class, (model, state) -> model.state = state);
  }

  public static TwoTowerModel load(String path) {
    return read().load(path);
  }
}
