package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.List;
import java.util.Optional;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.Description;
import kindling.nn.internal.layers.LayerChecks;
import kindling.nn.internal.layers.Padding;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** The layer of {@link Layers#embeddingBag}. */
public final class EmbeddingBag implements Layer {
  private static final long serialVersionUID = 1;
  static final String TYPE = "embeddingBag";

  private final EmbeddingTable table;
  private final double lengthPower;

  private EmbeddingBag(EmbeddingTable table, double lengthPower) {
    this.table = table;
    this.lengthPower = LayerChecks.fraction(TYPE, "lengthPower", lengthPower);
  }

  static EmbeddingBag of(long count, long width) {
    return new EmbeddingBag(EmbeddingTable.of(TYPE, "count", count, width), 1);
  }

  static EmbeddingBag read(Fields json) {
    json.allowOnly("count", "width", "paddingIndex", "sparse", "lengthPower");
    return new EmbeddingBag(
        of(json.integer("count"), json.integer("width")).table.read(TYPE, json),
        json.number("lengthPower"));
  }

  /** As {@link Embedding#sparse}. */
  @CheckReturnValue
  public EmbeddingBag sparse(boolean sparse) {
    return new EmbeddingBag(table.withSparse(sparse), lengthPower);
  }

  /** The id that fills up short rows. It is not part of a bag, and a bag with no other is zeros. */
  @CheckReturnValue
  public EmbeddingBag paddingIndex(long id) {
    return new EmbeddingBag(table.withPadding(TYPE, id), lengthPower);
  }

  /**
   * The sum of a bag's vectors is divided by their number to this power: 1, the default, gives the
   * mean, and 0 the sum. With 0.5, long and short bags have vectors of about one size.
   */
  @CheckReturnValue
  public EmbeddingBag lengthPower(double power) {
    return new EmbeddingBag(table, power);
  }

  @CheckReturnValue
  public EmbeddingBag weightInit(Init init) {
    return new EmbeddingBag(table.withInit(init), lengthPower);
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    if (x.dim() < 2 || x.size(-1) == 0) {
      throw LayerChecks.mismatch(TYPE, "ids [rows, ..., bag]", x);
    }
    Tensor given = table.checked(TYPE, x);
    String input = x.dim() == 2 ? Padding.lengthsInput(pass, null) : null;
    Tensor padded =
        input == null ? null : Padding.beyond(Padding.lengths(TYPE, pass, input, x), x.size(1));
    Tensor named = given.ne(table.paddingIndex() == null ? -1 : table.paddingIndex());
    Tensor members = padded == null ? named : named.logicalAnd(padded.logicalNot());
    // A sparse optimizer moves each row that is looked up, so padding looks up its bag's first id.
    Tensor ids = table.sparse() ? given.where(members, given.narrow(-1, 0, 1)) : given;
    Tensor counted = LayerChecks.widened(members, pass.dtype());
    Tensor lengths = counted.sum(-1).clampMin(1).unsqueeze(-1);
    Tensor shares = counted.div(lengths.pow(lengthPower)).to(pass.dtype());
    return Padding.atOwnLengths(
        pass,
        padded,
        cut ->
            cut.apply(shares).unsqueeze(-2).matmul(table.lookUp(pass, cut.apply(ids))).squeeze(-2));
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
    return table.describe("count").add("lengthPower", lengthPower).toString();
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
