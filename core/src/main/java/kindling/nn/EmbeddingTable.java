package kindling.nn;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import kindling.KindlingException;
import kindling.Layout;
import kindling.io.internal.Fields;
import kindling.nn.internal.SparseTables;
import kindling.nn.internal.layers.Description;
import kindling.nn.internal.layers.LayerChecks;
import kindling.nn.internal.layers.WholeNumbers;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * The table of an embedding layer.
 *
 * @param init null for the default
 */
record EmbeddingTable(
    long count, long width, @Nullable Long paddingIndex, boolean sparse, @Nullable Init init)
    implements Serializable {
  private static final String WEIGHT = "weight";

  /**
   * An id that is seen rarely keeps most of its first vector, which is noise unless it is small.
   */
  private static final double SPARSE_DEVIATION = 0.01;

  /** {@code rows} is what the layer calls the count. */
  static EmbeddingTable of(String type, String rows, long count, long width) {
    return new EmbeddingTable(
        LayerChecks.size(type, rows, count),
        LayerChecks.size(type, "width", width),
        null,
        false,
        null);
  }

  /** With the padding index and the sparseness of a description. */
  EmbeddingTable read(String type, Fields json) {
    EmbeddingTable table = withSparse(json.has("sparse") && json.flag("sparse"));
    return json.has("paddingIndex") ? table.withPadding(type, json.integer("paddingIndex")) : table;
  }

  EmbeddingTable withPadding(String type, long id) {
    if (id < 0 || id >= count) {
      throw new KindlingException(
          type + ": paddingIndex must be from 0 to " + (count - 1) + ", not " + id);
    }
    return new EmbeddingTable(count, width, id, sparse, init);
  }

  EmbeddingTable withSparse(boolean on) {
    return new EmbeddingTable(count, width, paddingIndex, on, init);
  }

  EmbeddingTable withInit(Init first) {
    return new EmbeddingTable(count, width, paddingIndex, sparse, first);
  }

  Description describe(String rows) {
    Description dense =
        new Description()
            .add(rows, count)
            .add("width", width)
            .addIfSet("paddingIndex", paddingIndex);
    return sparse ? dense.add("sparse", true) : dense;
  }

  List<Parameter> parameters() {
    Init given = init != null ? init : Init.normal(0, sparse ? SPARSE_DEVIATION : 1);
    Init first = paddingIndex == null ? given : given.withZeroRow(paddingIndex);
    return List.of(
        sparse
            ? Parameter.sparse(WEIGHT, first, count, width)
            : Parameter.of(WEIGHT, first, count, width));
  }

  /** Ids of any dtype as I64, once they are known to have rows. */
  Tensor checked(String type, Tensor ids) {
    return WholeNumbers.below(ids, count, type + ": id", "the table has " + count + " rows");
  }

  /**
   * For each bag along the last axis, the sum of its members' rows times their factors. It looks up
   * no other row, and adds in order, so padding changes no bit.
   *
   * @param members BOOL, of the shape of the ids and the factors
   */
  Tensor weightedSums(Pass pass, Tensor ids, Tensor factors, Tensor members) {
    long[] marks = members.toLongArray();
    long[] places =
        IntStream.range(0, marks.length).filter(i -> marks[i] != 0).asLongStream().toArray();
    long length = ids.size(-1);
    Tensor bags =
        Tensor.wrap(Arrays.stream(places).map(place -> place / length).toArray()).to(ids.device());
    Tensor chosen = Tensor.wrap(places).to(ids.device());
    Tensor terms =
        LayerChecks.widened(lookUp(pass, ids.flatten().indexSelect(0, chosen)), pass.dtype())
            .mul(
                LayerChecks.widened(factors.flatten().indexSelect(0, chosen), pass.dtype())
                    .unsqueeze(1));
    long[] shape = ids.shape();
    shape[shape.length - 1] = 1;
    long sums = Layout.of(shape).count();
    shape[shape.length - 1] = width;
    return Tensor.on(terms.device(), terms.dtype())
        .zeros(sums, width)
        .indexAdd(0, bags, terms)
        .reshape(shape)
        .to(pass.dtype());
  }

  /** The row of each id, along a new last axis. */
  Tensor lookUp(Pass pass, Tensor ids) {
    long[] shape = Arrays.copyOf(ids.shape(), ids.dim() + 1);
    shape[ids.dim()] = width;
    return SparseTables.lookUp(pass.node.slot(WEIGHT), pass.parameter(WEIGHT), ids.flatten())
        .reshape(shape);
  }
}
