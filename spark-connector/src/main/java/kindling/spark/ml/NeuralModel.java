package kindling.spark.ml;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import kindling.DataException;
import kindling.KindlingException;
import kindling.ShapeException;
import kindling.nn.Network;
import kindling.nn.RawInput;
import kindling.nn.internal.NetworkAccess;
import kindling.pretrained.Pretrained;
import kindling.tensor.Tensor;
import kindling.train.History;
import org.apache.spark.ml.Model;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * What {@link NeuralClassificationModel} and {@link NeuralRegressionModel} share. A row whose
 * features are null gets null in every output column.
 *
 * @param <M> the model itself
 */
public abstract sealed class NeuralModel<M extends NeuralModel<M>> extends Model<M>
    implements NeuralParams, DefaultParamsWritable
    permits NeuralClassificationModel, NeuralRegressionModel {
  private static final long serialVersionUID = 1;

  private final String uid;
  StageFolder.State state = new StageFolder.State(null, 0);
  transient @Nullable History history;
  List<String> notes = List.of();

  NeuralModel(String uid) {
    this.uid = uid;
  }

  @SuppressWarnings("unchecked")
  private M self() {
    return (M) this;
  }

  @Override
  public String uid() {
    return uid;
  }

  @CanIgnoreReturnValue
  public M setFeaturesCol(String value) {
    set(featuresCol(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public M setDevice(String value) {
    set(device(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public M setPredictionCol(String value) {
    set(predictionCol(), value);
    return self();
  }

  @CanIgnoreReturnValue
  public M setHandleInvalid(String value) {
    set(handleInvalid(), value);
    return self();
  }

  /**
   * Writes a fine-tuned model as a folder that transformers loads, with its tokenizer or image
   * settings and the names of its classes. The folder is a path on the driver, or a URI.
   */
  public void savePretrained(String folder) {
    Pretrained.save(state.required(), folder);
  }

  /**
   * A copy of the network, with its standardization: it takes the features as they are, and needs
   * no Spark.
   */
  public Network network() {
    return state.required().copy();
  }

  /** As in MLlib, a model that was loaded has none. */
  public boolean hasSummary() {
    return history != null;
  }

  /** The fit's losses, validations and timing. */
  public History summary() {
    if (history == null) {
      throw new KindlingException("a model that was loaded has no training summary");
    }
    return history;
  }

  /** What the fit had to say, such as which columns it left out. A loaded model has no notes. */
  public List<String> notes() {
    return notes;
  }

  /** Refuses a frame that lacks the inputs. */
  void requireInputs(StructType schema) {
    RawInput raw = state.required().rawInput().orElse(null);
    if (raw != null) {
      Column unused = RawValueColumns.select(this, raw.kind(), schema);
    } else if (RawColumns.areUsed(this, state.required(), schema)) {
      Column unused =
          RawColumns.struct(
              NetworkAccess.NETWORKS.preparation(state.required()).orElseThrow(), schema);
    } else {
      StageColumns.requireNumbersOrIds(schema, this, state.required());
    }
  }

  /** One row's output, computed here. */
  double[] output(Vector features) {
    return outputs(Tensor.of(features.toArray(), 1, features.size())).toDoubleArray();
  }

  private Tensor outputs(Tensor rows) {
    if (getInputCols().length > 0
        && NetworkAccess.NETWORKS
            .preparation(state.required())
            .filter(own -> !own.namedInputs().isEmpty())
            .isPresent()) {
      throw new DataException(
          "the model takes raw columns that are not all numbers; score a frame with transform");
    }
    if (rows.isFinite().logicalNot().any().item() != 0) {
      throw new DataException("the features hold NaN or infinity");
    }
    return state.required().predict(rows);
  }

  /** What a function makes of each row's output, as F64 {@code [rows, width]}. */
  Tensor mapOutputs(Tensor rows, int width, UnaryOperator<double[]> function) {
    double[] outputs = outputs(rows).toDoubleArray();
    int count = Math.toIntExact(rows.size(0));
    int size = count == 0 ? 0 : outputs.length / count;
    double[] results = new double[Math.multiplyExact(count, width)];
    for (int row = 0; row < count; row++) {
      double[] result = function.apply(Arrays.copyOfRange(outputs, row * size, (row + 1) * size));
      if (result.length != width) {
        throw new ShapeException(
            "the network gives " + result.length + " values for a row, and the model has " + width);
      }
      System.arraycopy(result, 0, results, row * width, width);
    }
    return Tensor.of(results, count, width);
  }

  @Override
  public M copy(ParamMap extra) {
    M copy = defaultCopy(extra);
    copy.state = state;
    copy.history = history;
    copy.notes = notes;
    return copy.setParent(parent());
  }

  @Override
  public MLWriter write() {
    return StageFolder.writer(
        this, new StageFolder.State(state.required(), state.outputs(), state.labelType()));
  }

  /** The bytes of the weights. A Spark Connect server budgets its models' memory by this. */
  @Override
  public long estimatedSize() {
    return NetworkAccess.NETWORKS.values(state.required()).stream().mapToLong(Tensor::nbytes).sum();
  }
}
