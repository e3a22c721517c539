package kindling.nn;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import kindling.KindlingException;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.Description;
import kindling.nn.internal.layers.LayerChecks;
import kindling.nn.internal.layers.WholeNumbers;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** The layer of {@link Layers#embedding}. */
public final class Embedding implements Layer {
  private static final long serialVersionUID = 1;
  static final String TYPE = "embedding";

  private final long count;
  private final long width;
  private final @Nullable Long paddingIndex;
  private final Init init;

  private Embedding(long count, long width, @Nullable Long paddingIndex, Init init) {
    this.count = LayerChecks.size(TYPE, "count", count);
    this.width = LayerChecks.size(TYPE, "width", width);
    this.paddingIndex = paddingIndex;
    this.init = init;
  }

  static Embedding of(long count, long width) {
    return new Embedding(count, width, null, Init.normal(0, 1));
  }

  static Embedding read(Fields json) {
    json.allowOnly("count", "width", "paddingIndex");
    Embedding layer = of(json.integer("count"), json.integer("width"));
    return json.has("paddingIndex") ? layer.paddingIndex(json.integer("paddingIndex")) : layer;
  }

  /** The id whose vector starts as zeros and gets no gradient. */
  @CheckReturnValue
  public Embedding paddingIndex(long id) {
    if (id < 0 || id >= count) {
      throw new KindlingException(
          TYPE + ": paddingIndex must be from 0 to " + (count - 1) + ", not " + id);
    }
    return new Embedding(count, width, id, init);
  }

  @CheckReturnValue
  public Embedding weightInit(Init init) {
    return new Embedding(count, width, paddingIndex, init);
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    requireIds(TYPE, x);
    Tensor ids = WholeNumbers.below(x, count, TYPE + ": id", "the table has " + count + " rows");
    Tensor vectors = lookUp(pass.parameter("weight"), ids);
    if (paddingIndex == null) {
      return vectors;
    }
    long padding = paddingIndex;
    return TENSORS.record(
        TYPE, vectors.detach(), vectors, grad -> grad.maskedFill(ids.eq(padding).unsqueeze(-1), 0));
  }

  /**
   * Refuses the empty tensor that the first layer gets where there are several inputs and none is
   * {@code features}.
   */
  static void requireIds(String layer, Tensor x) {
    if (x.dim() == 0 || (x.dim() > 1 && x.size(-1) == 0)) {
      throw LayerChecks.mismatch(layer, "ids [rows] or [rows, ...]", x);
    }
  }

  static Tensor lookUp(Tensor table, Tensor ids) {
    long[] shape = Arrays.copyOf(ids.shape(), ids.dim() + 1);
    shape[ids.dim()] = table.size(1);
    return table.indexSelect(0, ids.flatten()).reshape(shape);
  }

  @Override
  public List<Parameter> parameters() {
    Init first = paddingIndex == null ? init : init.withZeroRow(paddingIndex);
    return List.of(Parameter.of("weight", first, count, width));
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return new Description()
        .add("count", count)
        .add("width", width)
        .addIfSet("paddingIndex", paddingIndex)
        .toString();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return Description.equal(this, other);
  }

  @Override
  public int hashCode() {
    return Description.hash(this);
  }

  @Override
  public String toString() {
    return Description.of(this);
  }
}
