package kindling.spark.ml;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;
import kindling.KindlingException;
import kindling.nn.Network;
import kindling.nn.RawInput;
import kindling.pretrained.Pretrained;
import kindling.spark.internal.rows.RawCells;
import kindling.spark.ml.internal.OutputChoice;
import kindling.spark.ml.internal.OutputColumns;
import kindling.spark.ml.internal.ScoreFunction;
import kindling.spark.ml.internal.TextParams;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamValidators;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructType;

/**
 * Adds a pretrained model's {@linkplain Pretrained#embedder embedding} of each text or image to a
 * frame or a stream. Null gives null.
 */
public final class Embedder extends PretrainedTransformer<Embedder> implements NetworkParams {
  private static final long serialVersionUID = 1;

  public Embedder() {
    this(ParamDefaults.uid("embedder"));
  }

  public Embedder(String uid) {
    super(uid);
    ParamDefaults.network(this);
    setDefault(maxLength(), 0);
    setDefault(outputType(), "vector");
  }

  public IntParam maxLength() {
    return new IntParam(
        uid(),
        "maxLength",
        "the tokens to which a pretrained model cuts a text; 0 for the model's own length",
        ParamValidators.gtEq(0));
  }

  public int getMaxLength() {
    return (int) getOrDefault(maxLength());
  }

  @CanIgnoreReturnValue
  public Embedder setMaxLength(int value) {
    set(maxLength(), value);
    return this;
  }

  public Param<String> outputType() {
    return TextParams.of(
        this,
        "outputType",
        "vector, which MLlib takes, or array for an array<float>",
        "vector",
        "array");
  }

  public String getOutputType() {
    return getOrDefault(outputType());
  }

  @CanIgnoreReturnValue
  public Embedder setOutputType(String value) {
    set(outputType(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public Embedder setDevice(String value) {
    set(device(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public Embedder setHandleInvalid(String value) {
    set(handleInvalid(), value);
    return this;
  }

  @Override
  String source() {
    return getMaxLength() + " " + getPretrained();
  }

  @Override
  Network readNetwork() {
    if (getPretrained().isEmpty()) {
      throw new KindlingException("this Embedder has no model; set pretrained");
    }
    Pretrained model = Pretrained.load(getPretrained());
    return (getMaxLength() > 0 ? model.maxLength(getMaxLength()) : model).embedder();
  }

  private boolean givesVectors() {
    return getOutputType().equalsIgnoreCase("vector");
  }

  @Override
  public StructType transformSchema(StructType schema) {
    RawValueColumns.requireEither(kind -> List.of(inputName(kind, schema)), schema);
    return StageColumns.append(
        schema,
        getOutputCol(),
        givesVectors()
            ? SQLDataTypes.VectorType()
            : DataTypes.createArrayType(DataTypes.FloatType, false));
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    StructType schema = data.schema();
    transformSchema(schema);
    Network network = used();
    RawInput.Kind kind = network.rawInput().orElseThrow().kind();
    Column values =
        ScoreFunction.column(
            data,
            network,
            StageColumns.device(this),
            OutputChoice.FIRST,
            RawCells.select(kind, schema, List.of(inputName(kind, schema))),
            StageColumns.passesOverBroken(this));
    return StageColumns.append(
        data.toDF(),
        getOutputCol(),
        givesVectors()
            ? OutputColumns.map(values, SQLDataTypes.VectorType(), Vectors::dense)
            : values,
        Metadata.empty());
  }

  @Override
  Embedder restored() {
    return ClientParams.restored(this, Embedder.class, Embedder::load);
  }

  public static MLReader<Embedder> read() {
    return StageFolder.reader(Embedder.class, (stage, state) -> stage.hold(state.required()));
  }

  public static Embedder load(String path) {
    return read().load(path);
  }
}
