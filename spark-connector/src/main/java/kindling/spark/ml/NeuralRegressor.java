package kindling.spark.ml;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;
import kindling.DataException;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Preparation;
import kindling.spark.internal.rows.FrameColumns;
import kindling.spark.ml.internal.StageMetrics;
import kindling.train.History;
import kindling.train.Metric;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Trains a network to predict a number, or several: the label may be a vector or an array. */
public final class NeuralRegressor extends NeuralEstimator<NeuralRegressor, NeuralRegressionModel>
    implements NeuralRegressorParams {
  private static final long serialVersionUID = 1;

  public NeuralRegressor() {
    this(ParamDefaults.uid("neuralRegressor"));
  }

  public NeuralRegressor(String uid) {
    super(uid);
    ParamDefaults.regressing(this);
  }

  @CanIgnoreReturnValue
  public NeuralRegressor setLoss(String value) {
    set(loss(), value);
    return this;
  }

  private static boolean isSeveral(StructField label) {
    return label.dataType() instanceof ArrayType
        || label.dataType() instanceof org.apache.spark.sql.types.UserDefinedType;
  }

  @Override
  public StructType transformSchema(StructType schema) {
    EstimatorChecks.check(this, initial, schema);
    StageColumns.requireNumbers(schema, List.of(getLabelCol()));
    List<Metric> unused = StageMetrics.ofRegressor(getMetrics());
    StructField label = FrameColumns.find(schema, getLabelCol());
    if (label.dataType() instanceof ArrayType array && array.elementType() instanceof ArrayType) {
      throw new DataException(
          "column \""
              + label.name()
              + "\" must hold a number, a vector or a flat array; flatten it");
    }
    return StageColumns.append(
        schema,
        getPredictionCol(),
        isSeveral(label) ? SQLDataTypes.VectorType() : DataTypes.DoubleType);
  }

  @Override
  public NeuralRegressionModel fit(Dataset<?> data) {
    return fitTo(data);
  }

  @Override
  NeuralRegressor restored() {
    return ClientParams.restored(this, NeuralRegressor.class, NeuralRegressor::load);
  }

  @Override
  NeuralRegressionModel train(EstimatorFit fit) {
    int width = Math.max(1, fit.labels.width());
    Network start = fit.network(width);
    Preparation before =
        NetworkAccess.NETWORKS
            .preparation(start)
            .orElse(new Preparation(List.of(), fit.columns.label.name()));
    Preparation.Target target =
        fit.standardizesLabels() && fit.labels.isMeasured()
            ? fit.labelScaling(start)
            : before.target();
    if (!target.means().isEmpty() && target.means().size() != width) {
      throw new DataException(
          "column \""
              + fit.columns.label.name()
              + "\" has "
              + width
              + " values in a row, and the initial model predicts "
              + target.means().size());
    }
    // These networks share their weights with start.
    fit.convertInitialWeights(NetworkAccess.NETWORKS.prepared(start, before.withTarget(target)));
    Network trained = NetworkAccess.NETWORKS.prepared(start, before.withRawOutput());
    List<Metric> errors =
        StageMetrics.ofRegressor(getMetrics()).stream()
            .map(error -> StageMetrics.inLabelUnits(error, target))
            .toList();
    History history =
        fit.train(
            trained, objective(), errors, label -> standardized(label, fit.columns.label, target));
    Network network =
        NetworkAccess.NETWORKS.preparation(start).isEmpty() && target.means().isEmpty()
            ? start
            : NetworkAccess.NETWORKS.prepared(trained, before.withTarget(target));
    return finish(
        new NeuralRegressionModel(uid()),
        new StageFolder.State(network, isSeveral(fit.columns.label) ? width : 0),
        history);
  }

  private Loss objective() {
    return getLoss().equalsIgnoreCase("l1")
        ? Loss.l1()
        : getLoss().equalsIgnoreCase("huber") ? Loss.huber() : Loss.mse();
  }

  /** Null, NaN and rows of another width stay as they are, for the fit to name. */
  private static Column standardized(Column label, StructField field, Preparation.Target target) {
    List<Double> means = target.means();
    List<Double> scales = target.scales();
    if (means.isEmpty()) {
      return label;
    }
    if (!isSeveral(field)) {
      return label.cast(DataTypes.DoubleType).minus(means.get(0)).divide(scales.get(0));
    }
    Column array =
        field.dataType() instanceof ArrayType
            ? label
            : functions.when(
                label.isNotNull(), org.apache.spark.ml.functions.vector_to_array(label, "float64"));
    return functions.transform(
        array,
        (value, place) ->
            value.cast(DataTypes.DoubleType).minus(at(means, place)).divide(at(scales, place)));
  }

  private static Column at(List<Double> values, Column place) {
    return functions.coalesce(
        functions.get(
            functions.lit(values.stream().mapToDouble(Double::doubleValue).toArray()), place),
        functions.lit(1.0));
  }

  public static MLReader<NeuralRegressor> read() {
    return StageFolder.reader(
        NeuralRegressor.class, (stage, state) -> stage.initial = state.network());
  }

  public static NeuralRegressor load(String path) {
    return read().load(path);
  }
}
