package kindling.spark.ml;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;
import java.util.stream.IntStream;
import kindling.DataException;
import kindling.internal.Numbers;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Preparation;
import kindling.spark.internal.rows.FrameColumns;
import kindling.spark.ml.internal.StageLabels;
import kindling.spark.ml.internal.StageMetrics;
import kindling.spark.table.prepare.LabelEncoder;
import kindling.train.History;
import kindling.train.Metric;
import org.apache.spark.ml.attribute.Attribute;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Trains a network to tell classes apart. Labels are text, booleans, or whole numbers from 0. */
public final class NeuralClassifier
    extends NeuralEstimator<NeuralClassifier, NeuralClassificationModel>
    implements NeuralClassifierParams {
  private static final long serialVersionUID = 1;
  private static final int MOST_CLASSES = 100_000;

  public NeuralClassifier() {
    this(ParamDefaults.uid("neuralClassifier"));
  }

  public NeuralClassifier(String uid) {
    super(uid);
    ParamDefaults.classifying(this);
  }

  @CanIgnoreReturnValue
  public NeuralClassifier setRawPredictionCol(String value) {
    set(rawPredictionCol(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public NeuralClassifier setProbabilityCol(String value) {
    set(probabilityCol(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public NeuralClassifier setPredictedLabelCol(String value) {
    set(predictedLabelCol(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public NeuralClassifier setIndexedLabelCol(String value) {
    set(indexedLabelCol(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public NeuralClassifier setThreshold(double value) {
    set(threshold(), value);
    return this;
  }

  @CanIgnoreReturnValue
  public NeuralClassifier setThresholds(double[] value) {
    set(thresholds(), value);
    return this;
  }

  @Override
  public StructType transformSchema(StructType schema) {
    EstimatorChecks.check(this, initial, schema);
    List<Metric> unused = StageMetrics.ofClassifier(getMetrics());
    StructField label = FrameColumns.find(schema, getLabelCol());
    if (!(label.dataType() instanceof org.apache.spark.sql.types.NumericType
        || StageLabels.areNamed(label.dataType()))) {
      throw new DataException(
          "column \""
              + label.name()
              + "\" is "
              + label.dataType().simpleString()
              + ", and must hold text, a boolean or a class number in each row");
    }
    return NeuralClassificationModel.outputs(this, schema, StageLabels.type(label));
  }

  @Override
  public NeuralClassificationModel fit(Dataset<?> data) {
    return fitTo(data);
  }

  @Override
  NeuralClassifier restored() {
    return ClientParams.restored(this, NeuralClassifier.class, NeuralClassifier::load);
  }

  @Override
  NeuralClassificationModel train(EstimatorFit fit) {
    double classes = Math.max(2, Math.floor(fit.greatestLabel()) + 1);
    if (fit.columns.label.dataType() instanceof org.apache.spark.sql.types.NumericType
        && Attribute.fromStructField(fit.columns.label) instanceof NominalAttribute nominal
        && nominal.getNumValues().isDefined()) {
      classes = Math.max(classes, (Integer) nominal.getNumValues().get());
    }
    if (classes > MOST_CLASSES) {
      throw new DataException(
          "column \""
              + fit.columns.label.name()
              + "\" holds "
              + Numbers.text(classes - 1)
              + ", and there may be at most "
              + MOST_CLASSES
              + " classes; cast it to string, or use NeuralRegressor");
    }
    Network network = fit.network((long) classes);
    fit.convertInitialWeights(network);
    boolean own = initial == null && getLayers().isEmpty();
    if (own) {
      ClassPredictor unused = ClassPredictor.of(this, (int) classes);
    }
    History history =
        fit.train(
            network,
            Loss.crossEntropy().labelSmoothing(fit.recipe().labelSmoothing()),
            StageMetrics.ofClassifier(getMetrics()),
            label -> label.cast(DataTypes.DoubleType));
    int outputs = own ? (int) classes : fit.outputs(network);
    return finish(
        new NeuralClassificationModel(uid()),
        new StageFolder.State(
            withClasses(network, fit, outputs), outputs, StageLabels.type(fit.columns.label)),
        history);
  }

  /** The network with the names of its classes, which then also serves a {@code TableScorer}. */
  private static Network withClasses(Network network, EstimatorFit fit, int outputs) {
    LabelEncoder named = fit.columns.namedClasses;
    if (named == null && !(fit.hasRawColumns() && StageLabels.classes(network).isEmpty())) {
      return network;
    }
    List<String> names = named == null ? List.of() : named.classes();
    // Layers of the user's may give more logits than there are classes.
    List<String> all =
        IntStream.range(0, outputs)
            .mapToObj(i -> i < names.size() ? names.get(i) : Integer.toString(i))
            .toList();
    return NetworkAccess.NETWORKS.prepared(
        network,
        NetworkAccess.NETWORKS
            .preparation(network)
            .orElse(new Preparation(List.of(), fit.columns.label.name()))
            .withTarget(
                new Preparation.Target(fit.columns.label.name(), all, List.of(), List.of())));
  }

  public static MLReader<NeuralClassifier> read() {
    return StageFolder.reader(
        NeuralClassifier.class, (stage, state) -> stage.initial = state.network());
  }

  public static NeuralClassifier load(String path) {
    return read().load(path);
  }
}
