package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.List;
import java.util.Optional;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.Description;
import kindling.nn.internal.layers.LayerChecks;
import kindling.nn.internal.layers.WholeNumbers;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** The layer of {@link Layers#hashedEmbedding}. */
public final class HashedEmbedding implements Layer {
  private static final long serialVersionUID = 1;
  static final String TYPE = "hashedEmbedding";

  private final long buckets;
  private final long width;
  private final Init init;

  private HashedEmbedding(long buckets, long width, Init init) {
    this.buckets = LayerChecks.size(TYPE, "buckets", buckets);
    this.width = LayerChecks.size(TYPE, "width", width);
    this.init = init;
  }

  static HashedEmbedding of(long buckets, long width) {
    return new HashedEmbedding(buckets, width, Init.normal(0, 1));
  }

  static HashedEmbedding read(Fields json) {
    json.allowOnly("buckets", "width");
    return of(json.integer("buckets"), json.integer("width"));
  }

  @CheckReturnValue
  public HashedEmbedding weightInit(Init init) {
    return new HashedEmbedding(buckets, width, init);
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    Embedding.requireIds(TYPE, x);
    // Saved models depend on this hash. Products wrap round, and the division is a shift.
    Tensor first = WholeNumbers.any(x, TYPE + ": an id").mul(0x9E3779B97F4A7C15L);
    Tensor second = first.add(first.floorDivide(1L << 32)).mul(0xBF58476D1CE4E5B9L);
    return Embedding.lookUp(
        pass.parameter("weight"), second.floorDivide(1L << 32).remainder(buckets));
  }

  @Override
  public List<Parameter> parameters() {
    return List.of(Parameter.of("weight", init, buckets, width));
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return new Description().add("buckets", buckets).add("width", width).toString();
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
