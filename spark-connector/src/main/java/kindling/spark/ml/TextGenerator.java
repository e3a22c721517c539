package kindling.spark.ml;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import kindling.DataException;
import kindling.Device;
import kindling.KindlingException;
import kindling.nn.Network;
import kindling.nn.RawInput;
import kindling.pretrained.Generator;
import kindling.pretrained.Pretrained;
import kindling.spark.internal.rows.FrameColumns;
import kindling.spark.ml.internal.GeneratedRows;
import kindling.spark.ml.internal.TextParams;
import kindling.spark.tensor.internal.BroadcastNetwork;
import org.apache.spark.ml.param.DoubleParam;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.LongParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamValidators;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Adds what a language model writes after each prompt, as a {@link Generator} does, to a frame or a
 * stream. Null gives null, and a row's text does not depend on the other rows.
 */
public final class TextGenerator extends PretrainedTransformer<TextGenerator> {
  private static final long serialVersionUID = 1;

  /** Takes a copy of a network that came from {@link Pretrained#languageModel}. */
  public TextGenerator(Network languageModel) {
    this();
    Generator unused = Generator.of(languageModel);
    hold(languageModel.to(Device.CPU));
  }

  /**
   * A transformer that gets its network through {@link #setPretrained} or {@link #setModelPath}.
   */
  public TextGenerator() {
    this(ParamDefaults.uid("textGenerator"));
  }

  public TextGenerator(String uid) {
    super(uid);
    setDefault(modelPath(), "");
    setDefault(maxNewTokens(), 64);
    setDefault(temperature(), 0.0);
    setDefault(topP(), 1.0);
    setDefault(seed(), 7L);
  }

  public Param<String> modelPath() {
    return TextParams.of(
        this, "modelPath", "a saved language model, in place of pretrained; empty for none");
  }

  public String getModelPath() {
    return getOrDefault(modelPath());
  }

  @CanIgnoreReturnValue
  public TextGenerator setModelPath(String value) {
    set(modelPath(), value);
    return this;
  }

  public IntParam maxNewTokens() {
    return new IntParam(
        uid(),
        "maxNewTokens",
        "the most tokens to add to a prompt (>= 1)",
        ParamValidators.gtEq(1));
  }

  public int getMaxNewTokens() {
    return (int) getOrDefault(maxNewTokens());
  }

  @CanIgnoreReturnValue
  public TextGenerator setMaxNewTokens(int value) {
    set(maxNewTokens(), value);
    return this;
  }

  public DoubleParam temperature() {
    return new DoubleParam(
        uid(),
        "temperature",
        "what divides the logits before a token is drawn; 0 takes the likeliest token",
        ParamValidators.gtEq(0));
  }

  public double getTemperature() {
    return (double) getOrDefault(temperature());
  }

  @CanIgnoreReturnValue
  public TextGenerator setTemperature(double value) {
    set(temperature(), value);
    return this;
  }

  public DoubleParam topP() {
    return new DoubleParam(
        uid(),
        "topP",
        "draws only among the likeliest tokens whose probabilities reach this sum (above 0, up to 1)",
        ParamValidators.inRange(0, 1, false, true));
  }

  public double getTopP() {
    return (double) getOrDefault(topP());
  }

  @CanIgnoreReturnValue
  public TextGenerator setTopP(double value) {
    set(topP(), value);
    return this;
  }

  public LongParam seed() {
    return new LongParam(uid(), "seed", "with the prompt, decides the draws");
  }

  public long getSeed() {
    return (long) getOrDefault(seed());
  }

  @CanIgnoreReturnValue
  public TextGenerator setSeed(long value) {
    set(seed(), value);
    return this;
  }

  @Override
  String source() {
    return getPretrained() + "\n" + getModelPath();
  }

  @Override
  Network readNetwork() {
    if (getPretrained().isEmpty() == getModelPath().isEmpty()) {
      throw new KindlingException(
          "a TextGenerator needs one language model; set either pretrained or modelPath");
    }
    return getModelPath().isEmpty()
        ? Pretrained.load(getPretrained()).languageModel()
        : StageFolder.networkAt(getModelPath(), SparkSession.active());
  }

  private StructField prompts(StructType schema) {
    StructField field = FrameColumns.find(schema, inputName(RawInput.Kind.TEXT, schema));
    if (!(field.dataType() instanceof StringType)) {
      throw new DataException(
          "column \""
              + field.name()
              + "\" is "
              + field.dataType().simpleString()
              + "; a prompt must be a string");
    }
    return field;
  }

  @Override
  public StructType transformSchema(StructType schema) {
    StructField unused = prompts(schema);
    return StageColumns.append(schema, getOutputCol(), DataTypes.StringType);
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    StructType result = transformSchema(data.schema());
    if (getOutputCol().isEmpty()) {
      return data.toDF();
    }
    Network network = used();
    Generator unused = Generator.of(network);
    GeneratedRows rows =
        new GeneratedRows(
            new BroadcastNetwork(
                data.sparkSession().sparkContext(),
                network,
                Device.CPU,
                BroadcastNetwork.GpuCopy.PER_TASK),
            data.schema().fieldIndex(prompts(data.schema()).name()),
            getMaxNewTokens(),
            getTemperature(),
            getTopP(),
            getSeed());
    Dataset<Row> generated = data.toDF().mapPartitions(rows, Encoders.row(result));
    // Later stages may need the columns' metadata, such as a label's classes.
    return generated.schema().equals(result) ? generated : generated.to(result);
  }

  @Override
  TextGenerator restored() {
    return ClientParams.restored(this, TextGenerator.class, TextGenerator::load);
  }

  public static MLReader<TextGenerator> read() {
    return StageFolder.reader(TextGenerator.class, (stage, state) -> stage.hold(state.required()));
  }

  public static TextGenerator load(String path) {
    return read().load(path);
  }
}
