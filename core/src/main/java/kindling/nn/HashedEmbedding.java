package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.List;
import java.util.Optional;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.Description;
import kindling.nn.internal.layers.WholeNumbers;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** The layer of {@link Layers#hashedEmbedding}. */
public final class HashedEmbedding implements Layer {
  private static final long serialVersionUID = 1;
  static final String TYPE = "hashedEmbedding";

  private final EmbeddingTable table;

  private HashedEmbedding(EmbeddingTable table) {
    this.table = table;
  }

  static HashedEmbedding of(long buckets, long width) {
    return new HashedEmbedding(EmbeddingTable.of(TYPE, "buckets", buckets, width));
  }

  static HashedEmbedding read(Fields json) {
    json.allowOnly("buckets", "width", "sparse");
    return new HashedEmbedding(
        of(json.integer("buckets"), json.integer("width")).table.read(TYPE, json));
  }

  /** As {@link Embedding#sparse}. */
  @CheckReturnValue
  public HashedEmbedding sparse(boolean sparse) {
    return new HashedEmbedding(table.withSparse(sparse));
  }

  @CheckReturnValue
  public HashedEmbedding weightInit(Init init) {
    return new HashedEmbedding(table.withInit(init));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    Embedding.requireIds(TYPE, x);
    // Saved models depend on this hash. Products wrap round, and the division is a shift.
    Tensor first = WholeNumbers.any(x, TYPE + ": an id").mul(0x9E3779B97F4A7C15L);
    Tensor second = first.add(first.floorDivide(1L << 32)).mul(0xBF58476D1CE4E5B9L);
    return table.lookUp(pass, second.floorDivide(1L << 32).remainder(table.count()));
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
    return table.describe("buckets").toString();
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
