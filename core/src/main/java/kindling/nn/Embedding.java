package kindling.nn;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.List;
import java.util.Optional;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.Description;
import kindling.nn.internal.layers.LayerChecks;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** The layer of {@link Layers#embedding}. */
public final class Embedding implements Layer {
  private static final long serialVersionUID = 1;
  static final String TYPE = "embedding";

  private final EmbeddingTable table;

  private Embedding(EmbeddingTable table) {
    this.table = table;
  }

  static Embedding of(long count, long width) {
    return new Embedding(EmbeddingTable.of(TYPE, "count", count, width));
  }

  static Embedding read(Fields json) {
    json.allowOnly("count", "width", "paddingIndex", "sparse");
    return new Embedding(of(json.integer("count"), json.integer("width")).table.read(TYPE, json));
  }

  /** The id whose vector starts as zeros and gets no gradient. */
  @CheckReturnValue
  public Embedding paddingIndex(long id) {
    return new Embedding(table.withPadding(TYPE, id));
  }

  /**
   * Whether a fit touches only the rows that a batch looks up, so that a step costs the same for
   * any size of table. Such a table stays on Spark's driver, starts from N(0, 0.01²) by default,
   * and gets no weight decay or moving average. Optimizers leave its other rows and their state
   * alone, as PyTorch's SparseAdam does.
   */
  @CheckReturnValue
  public Embedding sparse(boolean sparse) {
    return new Embedding(table.withSparse(sparse));
  }

  @CheckReturnValue
  public Embedding weightInit(Init init) {
    return new Embedding(table.withInit(init));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    requireIds(TYPE, x);
    Tensor ids = table.checked(TYPE, x);
    Tensor vectors = table.lookUp(pass, ids);
    if (table.paddingIndex() == null) {
      return vectors;
    }
    long padding = table.paddingIndex();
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

  @Override
  public List<Parameter> parameters() {
    return table.parameters();
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return table.describe("count").toString();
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
