package kindling.spark.ml;

import java.util.List;
import kindling.DataException;
import kindling.KindlingException;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.spark.internal.rows.FrameColumns;
import kindling.spark.ml.internal.TrainedColumns;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Refuses params that contradict each other or the frame's schema, before a fit runs any job. */
final class EstimatorChecks {
  private EstimatorChecks() {}

  static void check(NeuralParams stage, @Nullable Network initial, StructType schema) {
    StartingPoint.check(stage, initial);
    if (RawColumns.areUsed(stage, initial, schema)) {
      StageColumns.inputs(stage).forEach(name -> FrameColumns.find(schema, name));
    } else {
      requireInputs(stage, initial, schema);
      if (stage.getCategoricalCols().length + stage.getNumericCols().length > 0) {
        throw new KindlingException(
            "categoricalCols and numericCols are for raw columns; give inputCols, and no layers");
      }
    }
    if (initial != null && !stage.isSet(stage.featuresCol()) && stage.getInputCols().length == 0) {
      NetworkAccess.NETWORKS
          .preparation(initial)
          .ifPresent(own -> TrainedColumns.requireAssembled(own, schema, stage.getFeaturesCol()));
    }
    if (!stage.getWeightCol().isEmpty()) {
      StageColumns.requireNumbers(schema, List.of(stage.getWeightCol()));
    }
    String indicator = stage.getValidationIndicatorCol();
    if (indicator.isEmpty()
        && StartingPoint.fineTunes(stage, initial)
        && stage.getMetrics().length > 0) {
      throw new KindlingException(
          "metrics are measured on validation rows; mark some with validationIndicatorCol");
    }
    if (indicator.isEmpty() && stage.getEpochs() > 0 && stage.getMetrics().length > 0) {
      throw new KindlingException(
          "metrics are measured on validation rows; mark some with validationIndicatorCol, or leave"
              + " epochs unset");
    }
    if (!indicator.isEmpty()
        && !FrameColumns.find(schema, indicator).dataType().equals(DataTypes.BooleanType)) {
      throw new DataException(
          "column \"" + indicator + "\" must be boolean: true for the rows to validate on");
    }
  }

  private static void requireInputs(
      NeuralParams stage, @Nullable Network initial, StructType schema) {
    if (!stage.getPretrained().isEmpty()) {
      RawValueColumns.requireEither(kind -> RawValueColumns.names(stage, kind, schema), schema);
      return;
    }
    try {
      StageColumns.requireNumbers(schema, StageColumns.inputs(stage));
    } catch (DataException notNumbers) {
      // Only now are the layers built, or a saved model read, to see whether they take raw values
      // or string ids.
      Network saved =
          initial != null || stage.getInitialModelPath().isEmpty()
              ? initial
              : StageFolder.networkAt(stage.getInitialModelPath(), SparkSession.active());
      StartingPoint start = StartingPoint.of(stage, saved);
      Network given = start.given();
      if (start.kind().isEmpty() && given != null) {
        StageColumns.requireNumbersOrIds(schema, stage, given);
      } else {
        Column unused =
            RawValueColumns.select(stage, start.kind().orElseThrow(() -> notNumbers), schema);
      }
    }
  }
}
