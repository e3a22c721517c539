package kindling.spark.ml;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import kindling.nn.Network;
import kindling.nn.RawInput;
import kindling.spark.internal.rows.RawCells;
import kindling.spark.ml.internal.TextParams;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * What {@link Embedder} and {@link TextGenerator} share. The network is read when it is first
 * needed, and is saved with the transformer.
 *
 * @param <T> the transformer itself
 */
public abstract sealed class PretrainedTransformer<T extends PretrainedTransformer<T>>
    extends Transformer implements DefaultParamsWritable permits Embedder, TextGenerator {
  private static final long serialVersionUID = 1;

  private final String uid;
  private @Nullable Network held;

  /** What {@link #source} was when this transformer got its network. */
  private String heldSource = "";

  PretrainedTransformer(String uid) {
    this.uid = uid;
    setDefault(pretrained(), "");
    setDefault(inputCol(), "");
    setDefault(outputCol(), "output");
  }

  @SuppressWarnings("unchecked")
  private T self() {
    return (T) this;
  }

  @Override
  public String uid() {
    return uid;
  }

  public Param<String> pretrained() {
    return TextParams.of(
        this,
        "pretrained",
        "a model from Hugging Face: a name on the hub, a folder or a URI; empty for none");
  }

  public String getPretrained() {
    return getOrDefault(pretrained());
  }

  @CanIgnoreReturnValue
  public T setPretrained(String value) {
    set(pretrained(), value);
    return self();
  }

  public Param<String> inputCol() {
    return TextParams.of(
        this, "inputCol", "the column to read; empty for features, or else text, image or content");
  }

  public String getInputCol() {
    return getOrDefault(inputCol());
  }

  @CanIgnoreReturnValue
  public T setInputCol(String value) {
    set(inputCol(), value);
    return self();
  }

  public Param<String> outputCol() {
    return TextParams.of(this, "outputCol", "the column to add");
  }

  public String getOutputCol() {
    return getOrDefault(outputCol());
  }

  @CanIgnoreReturnValue
  public T setOutputCol(String value) {
    set(outputCol(), value);
    return self();
  }

  /** The values of the params that decide the network, as one text. */
  abstract String source();

  /** Reads the network that the params name. */
  abstract Network readNetwork();

  /** See {@link ClientParams#restored}. */
  abstract T restored();

  /** Takes a network as the one that the params now name. */
  synchronized void hold(Network network) {
    held = network;
    heldSource = source();
  }

  /** The network itself, which nobody may change. */
  synchronized Network used() {
    T restored = restored();
    if (!restored.equals(this)) {
      return restored.used();
    }
    if (held == null || !heldSource.equals(source())) {
      held = readNetwork();
      heldSource = source();
    }
    return held;
  }

  /** A copy. */
  public Network network() {
    return used().copy();
  }

  String inputName(RawInput.Kind kind, StructType schema) {
    return getInputCol().isEmpty() ? RawCells.defaultColumn(kind, schema) : getInputCol();
  }

  @Override
  public boolean hasParam(String name) {
    return ClientParams.named(this, name).isPresent() || super.hasParam(name);
  }

  @Override
  public Param<Object> getParam(String name) {
    return ClientParams.named(this, name).orElseGet(() -> super.getParam(name));
  }

  @Override
  public synchronized T copy(ParamMap extra) {
    PretrainedTransformer<T> copy = defaultCopy(extra);
    copy.held = held;
    copy.heldSource = heldSource;
    return copy.self();
  }

  @Override
  public MLWriter write() {
    return StageFolder.writer(copy(ParamMap.empty()), new StageFolder.State(used(), 0));
  }
}
