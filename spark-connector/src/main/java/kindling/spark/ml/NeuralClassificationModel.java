package kindling.spark.ml;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import kindling.spark.ml.internal.FitJson;
import kindling.spark.ml.internal.OutputColumns;
import kindling.spark.ml.internal.StageLabels;
import kindling.tensor.Tensor;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link NeuralClassifier} has learned. It adds {@code rawPrediction}, {@code probability}
 * and {@code prediction}, and {@code predictedLabel} and {@code indexedLabel} where the labels were
 * text or booleans.
 */
public final class NeuralClassificationModel extends NeuralModel<NeuralClassificationModel>
    implements NeuralClassifierParams {
  private static final long serialVersionUID = 1;

  /** For Spark Connect, whose server lists the stages that have such a constructor. */
  public NeuralClassificationModel() {
    this(ParamDefaults.uid("neuralClassifier"));
  }

  /** For Spark, which copies and loads stages through it. The model has no network. */
  public NeuralClassificationModel(String uid) {
    super(uid);
    ParamDefaults.classifying(this);
  }

  @CanIgnoreReturnValue
  public NeuralClassificationModel setRawPredictionCol(String value) {
    set(rawPredictionCol(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public NeuralClassificationModel setProbabilityCol(String value) {
    set(probabilityCol(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public NeuralClassificationModel setPredictedLabelCol(String value) {
    set(predictedLabelCol(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public NeuralClassificationModel setIndexedLabelCol(String value) {
    set(indexedLabelCol(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public NeuralClassificationModel setThreshold(double value) {
    set(threshold(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public NeuralClassificationModel setThresholds(double[] value) {
    set(thresholds(), value);
    return this;
  }

  public int numClasses() {
    return state.outputs();
  }

  /** The text of each class, in the order of the probabilities. */
  public List<String> labels() {
    List<String> names = StageLabels.classes(state.required());
    return names.isEmpty()
        ? IntStream.range(0, numClasses()).mapToObj(Integer::toString).toList()
        : names;
  }

  /** One row's logits. Those of two classes are shifted so that they add up to zero. */
  public Vector predictRaw(Vector features) {
    return Vectors.dense(ClassPredictor.raw(output(features)));
  }

  public Vector predictProbability(Vector features) {
    return Vectors.dense(ClassPredictor.probabilities(output(features)));
  }

  public double predict(Vector features) {
    return ClassPredictor.of(this, numClasses())
        .choose(ClassPredictor.probabilities(output(features)));
  }

  /** The logits of many rows, as F64 {@code [rows, classes]}. They are computed here. */
  public Tensor predictRawRows(Tensor rows) {
    return mapOutputs(rows, numClasses(), ClassPredictor::raw);
  }

  public Tensor predictProbabilityRows(Tensor rows) {
    return mapOutputs(rows, numClasses(), ClassPredictor::probabilities);
  }

  /** Each row's class, as F64 {@code [rows]}. */
  public Tensor predictRows(Tensor rows) {
    ClassPredictor decision = ClassPredictor.of(this, numClasses());
    return mapOutputs(
            rows, 1, logits -> new double[] {decision.choose(ClassPredictor.probabilities(logits))})
        .squeeze(1);
  }

  /** A Spark Connect client may call no other method, so it reads the classes from here. */
  @Override
  public String toString() {
    return "NeuralClassificationModel: uid="
        + uid()
        + (state.labelType() == null ? "" : ", labels=" + FitJson.texts(labels()))
        + ", numClasses="
        + numClasses();
  }

  static StructType outputs(
      NeuralClassifierParams stage, StructType schema, @Nullable DataType labelType) {
    StructType raw =
        StageColumns.append(schema, stage.getRawPredictionCol(), SQLDataTypes.VectorType());
    StructType likely =
        StageColumns.append(raw, stage.getProbabilityCol(), SQLDataTypes.VectorType());
    StructType numbered =
        StageColumns.append(likely, stage.getPredictionCol(), DataTypes.DoubleType);
    if (labelType == null) {
      return numbered;
    }
    StructType named = StageColumns.append(numbered, stage.getPredictedLabelCol(), labelType);
    return label(stage, schema).isEmpty()
        ? named
        : StageColumns.append(named, stage.getIndexedLabelCol(), DataTypes.DoubleType);
  }

  private static Optional<StructField> label(NeuralClassifierParams stage, StructType schema) {
    return Arrays.stream(schema.fields())
        .filter(field -> field.name().equalsIgnoreCase(stage.getLabelCol()))
        .findFirst();
  }

  @Override
  public StructType transformSchema(StructType schema) {
    requireInputs(schema);
    return outputs(this, schema, state.labelType());
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    transformSchema(data.schema());
    ClassPredictor decision = ClassPredictor.of(this, numClasses());
    Column logits = StageColumns.output(data, this, state.required());
    Metadata sized = new AttributeGroup("classes", numClasses()).toMetadata();
    Metadata nominal = NominalAttribute.defaultAttr().withNumValues(numClasses()).toMetadata();
    DataType vector = SQLDataTypes.VectorType();
    Dataset<Row> frame = data.toDF();
    frame =
        StageColumns.append(
            frame,
            getRawPredictionCol(),
            OutputColumns.map(logits, vector, raw -> Vectors.dense(ClassPredictor.raw(raw))),
            sized);
    frame =
        StageColumns.append(
            frame,
            getProbabilityCol(),
            OutputColumns.map(
                logits, vector, raw -> Vectors.dense(ClassPredictor.probabilities(raw))),
            sized);
    Column predicted =
        OutputColumns.map(
            logits,
            DataTypes.DoubleType,
            raw -> decision.choose(ClassPredictor.probabilities(raw)));
    frame = StageColumns.append(frame, getPredictionCol(), predicted, nominal);
    DataType labelType = state.labelType();
    if (labelType == null) {
      return frame;
    }
    Dataset<Row> named =
        StageColumns.append(
            frame,
            getPredictedLabelCol(),
            StageLabels.values(predicted, labels(), labelType),
            Metadata.empty());
    return label(this, data.schema())
        .map(
            label ->
                StageColumns.append(
                    named,
                    getIndexedLabelCol(),
                    StageLabels.knownNumbers(labels(), label),
                    nominal))
        .orElse(named);
  }

  public static MLReader<NeuralClassificationModel> read() {
    return StageFolder.reader(
        NeuralClassificationModel.class, (model, state) -> model.state = state);
  }

  public static NeuralClassificationModel load(String path) {
    return read().load(path);
  }
}
