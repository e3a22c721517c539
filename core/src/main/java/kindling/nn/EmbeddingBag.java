package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import kindling.ShapeException;
import kindling.io.internal.Fields;
import kindling.nn.internal.BagInput;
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
  private final @Nullable String weights;

  private EmbeddingBag(EmbeddingTable table, double lengthPower, @Nullable String weights) {
    this.weights = weights;
    this.table = table;
    this.lengthPower = LayerChecks.fraction(TYPE, "lengthPower", lengthPower);
  }

  static EmbeddingBag of(long count, long width) {
    return new EmbeddingBag(EmbeddingTable.of(TYPE, "count", count, width), 1, null);
  }

  static EmbeddingBag read(Fields json) {
    json.allowOnly("count", "width", "paddingIndex", "sparse", "lengthPower", "weights");
    return new EmbeddingBag(
        of(json.integer("count"), json.integer("width")).table.read(TYPE, json),
        json.number("lengthPower"),
        json.has("weights") ? json.string("weights") : null);
  }

  /** As {@link Embedding#sparse}. */
  @CheckReturnValue
  public EmbeddingBag sparse(boolean sparse) {
    return new EmbeddingBag(table.withSparse(sparse), lengthPower, weights);
  }

  /**
   * An id that fills up short rows, as -1 always does. It is not part of a bag, and a bag with no
   * other is zeros.
   */
  @CheckReturnValue
  public EmbeddingBag paddingIndex(long id) {
    return new EmbeddingBag(table.withPadding(TYPE, id), lengthPower, weights);
  }

  /**
   * The sum of a bag's vectors is divided by their number to this power: 1, the default, gives the
   * mean, and 0 the sum. With 0.5, long and short bags have vectors of about one size.
   */
  @CheckReturnValue
  public EmbeddingBag lengthPower(double power) {
    return new EmbeddingBag(table, power, weights);
  }

  /**
   * Names an input with a factor for each id's vector: PyTorch's {@code per_sample_weights}. The
   * sum is still divided by the number of ids, unless {@link #lengthPower} is 0.
   */
  @CheckReturnValue
  public EmbeddingBag weights(String input) {
    return new EmbeddingBag(table, lengthPower, Objects.requireNonNull(input, "input"));
  }

  @CheckReturnValue
  public EmbeddingBag weightInit(Init init) {
    return new EmbeddingBag(table.withInit(init), lengthPower, weights);
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    if (x.dim() < 2 || x.size(-1) == 0) {
      throw LayerChecks.mismatch(TYPE, "ids [rows, ..., bag]", x);
    }
    // In an unsigned dtype, -1 would equal the greatest id.
    Tensor absent = x.lt(0).logicalAnd(x.eq(BagInput.NO_ID));
    Tensor ids = table.checked(TYPE, x.maskedFill(absent, 0));
    String input = x.dim() == 2 ? Padding.lengthsInput(pass, null) : null;
    Tensor padded =
        input == null
            ? absent
            : absent.logicalOr(Padding.beyond(Padding.lengths(TYPE, pass, input, x), x.size(1)));
    Tensor members =
        ids.ne(table.paddingIndex() == null ? BagInput.NO_ID : table.paddingIndex())
            .logicalAnd(padded.logicalNot());
    Tensor counted = LayerChecks.widened(members, pass.dtype());
    Tensor lengths = counted.sum(-1).clampMin(1).unsqueeze(-1);
    Tensor factors =
        weights == null
            ? counted
            : weightsOf(pass, weights, x).to(counted.dtype()).maskedFill(members.logicalNot(), 0);
    Tensor shares = factors.div(lengths.pow(lengthPower)).to(pass.dtype());
    if (table.sparse()) {
      return table.weightedSums(pass, ids, shares, members);
    }
    return Padding.atOwnLengths(
        pass,
        x.dim() == 2 ? padded : null,
        cut ->
            cut.apply(shares).unsqueeze(-2).matmul(table.lookUp(pass, cut.apply(ids))).squeeze(-2));
  }

  private static Tensor weightsOf(Pass pass, String input, Tensor ids) {
    Tensor given = pass.input(input);
    if (!given.layout().hasShape(ids.shape())) {
      throw new ShapeException(
          TYPE
              + ": input \""
              + input
              + "\" is "
              + Arrays.toString(given.shape())
              + ", and must hold one weight for each id of "
              + Arrays.toString(ids.shape()));
    }
    return given;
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
    return table
        .describe("count")
        .add("lengthPower", lengthPower)
        .addIfSet("weights", weights)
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
