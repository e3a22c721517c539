package kindling.spark.ml;

import java.util.Arrays;
import kindling.DataException;
import kindling.KindlingException;
import kindling.spark.ml.internal.OutputColumns;
import kindling.tensor.Tensor;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructType;

/**
 * What a {@link NeuralRegressor} has learned. Its {@code prediction} is a double, or a vector where
 * the label was a vector or an array.
 */
public final class NeuralRegressionModel extends NeuralModel<NeuralRegressionModel>
    implements NeuralRegressorParams {
  private static final long serialVersionUID = 1;

  /** For Spark Connect, whose server lists the stages that have such a constructor. */
  public NeuralRegressionModel() {
    this(ParamDefaults.uid("neuralRegressor"));
  }

  /** For Spark, which copies and loads stages through it. The model has no network. */
  public NeuralRegressionModel(String uid) {
    super(uid);
    ParamDefaults.regressing(this);
  }

  public int numOutputs() {
    return Math.max(1, state.outputs());
  }

  /** One row's prediction, for a model with one output. */
  public double predict(Vector features) {
    requireOneOutput();
    return finite(output(features))[0];
  }

  /** The same for many rows, as F64 {@code [rows]}. They are computed here. */
  public Tensor predictRows(Tensor rows) {
    requireOneOutput();
    return predictVectorRows(rows).squeeze(1);
  }

  private void requireOneOutput() {
    if (numOutputs() > 1) {
      throw new KindlingException("the model has " + numOutputs() + " outputs; use predictVector");
    }
  }

  public Vector predictVector(Vector features) {
    return Vectors.dense(finite(output(features)));
  }

  /** The predictions for many rows, as F64 {@code [rows, outputs]}. */
  public Tensor predictVectorRows(Tensor rows) {
    return mapOutputs(rows, numOutputs(), NeuralRegressionModel::finite);
  }

  /** A Spark Connect client may call no other method, so it reads the outputs from here. */
  @Override
  public String toString() {
    return "NeuralRegressionModel: uid=" + uid() + ", numOutputs=" + numOutputs();
  }

  private static double[] finite(double[] values) {
    if (!Arrays.stream(values).allMatch(Double::isFinite)) {
      throw new DataException(
          "the network's output is not finite; a row lies far outside the training data");
    }
    return values;
  }

  @Override
  public StructType transformSchema(StructType schema) {
    requireInputs(schema);
    return StageColumns.append(
        schema,
        getPredictionCol(),
        state.outputs() > 0 ? SQLDataTypes.VectorType() : DataTypes.DoubleType);
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    transformSchema(data.schema());
    Column output = StageColumns.output(data, this, state.required());
    return StageColumns.append(
        data.toDF(),
        getPredictionCol(),
        state.outputs() > 0
            ? OutputColumns.map(
                output, SQLDataTypes.VectorType(), values -> Vectors.dense(finite(values)))
            : OutputColumns.map(output, DataTypes.DoubleType, values -> finite(values)[0]),
        Metadata.empty());
  }

  public static MLReader<NeuralRegressionModel> read() {
    return StageFolder.reader(NeuralRegressionModel.class, (model, state) -> model.state = state);
  }

  public static NeuralRegressionModel load(String path) {
    return read().load(path);
  }
}
