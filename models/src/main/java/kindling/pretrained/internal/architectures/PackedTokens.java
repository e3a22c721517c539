package kindling.pretrained.internal.architectures;

import static kindling.nn.internal.layers.LayerAccess.LAYERS;
import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.DataException;
import kindling.Layout;
import kindling.backend.Draw;
import kindling.backend.GpuKernels;
import kindling.backend.TiledAttentionKernels;
import kindling.nn.NamedTensors;
import kindling.nn.Pass;
import kindling.nn.internal.layers.LayerChecks;
import kindling.nn.internal.layers.WholeNumbers;
import kindling.tensor.Tensor;
import kindling.tensor.internal.DropoutMask;
import kindling.tensor.internal.LinearEpilogue;
import kindling.tensor.internal.TensorMemory;
import kindling.tensor.internal.TiledAttention;

/**
 * The tokens of a pass without their padding, one row after another. Layers that work on each token
 * take them as {@code [tokens, width]}, so padding costs nothing, and a row's bits do not depend on
 * the others.
 */
public final class PackedTokens {
  /**
   * An input in generation: {@code [rows, layers, 2, heads, steps, size]} for keys and values,
   * which a pass extends.
   */
  public static final String CACHE = "(cache)";

  /** An input in generation: how many of each row's tokens are in the cache already. */
  public static final String CACHED = "(cached)";

  private static final String IDS = "input_ids";
  private static final String MASK = "attention_mask";

  private final Pass pass;
  private final long[] lengths;
  private final long[] cached;

  /** Where each row starts. */
  private final TiledAttentionKernels.PackedRows packing;

  PackedTokens(Pass pass, long[] lengths) {
    this.pass = pass;
    this.lengths = lengths;
    cached = pass.hasInput(CACHED) ? pass.input(CACHED).toLongArray() : new long[lengths.length];
    long[] starts = new long[lengths.length + 1];
    for (int row = 0; row < lengths.length; row++) {
      starts[row + 1] = starts[row] + lengths[row];
    }
    packing =
        new TiledAttentionKernels.PackedRows(
            TENSORS.data(Tensor.of(starts).to(pass.device())),
            Arrays.stream(lengths).max().orElse(0));
  }

  /** The padded ids: {@code [rows, steps]}, or {@code [rows, steps, 2]} with each token's type. */
  static Tensor padded(Pass pass, Tensor x) {
    Tensor ids = WholeNumbers.any(pass.hasInput(IDS) ? pass.input(IDS) : x, "a token's id");
    if (ids.dim() != 2 && (ids.dim() != 3 || ids.size(2) != 2)) {
      throw LayerChecks.mismatch("a model of text", "token ids [rows, steps]", ids);
    }
    return ids;
  }

  /**
   * Rows of this many steps are as long as the input {@code lengths} or {@code attention_mask}
   * says, or else whole.
   */
  static PackedTokens of(Pass pass, long steps) {
    long[] lengths = new long[(int) pass.rows()];
    Arrays.fill(lengths, steps);
    if (pass.hasInput(NamedTensors.LENGTHS)) {
      lengths =
          WholeNumbers.below(
                  pass.input(NamedTensors.LENGTHS).reshape(pass.rows()),
                  steps + 1,
                  "length",
                  "the rows have no more steps")
              .toLongArray();
    } else if (pass.hasInput(MASK)) {
      Tensor real = pass.input(MASK).reshape(pass.rows(), steps).ne(0);
      if (steps > 1 && real.slice(1, 1, steps).gt(real.slice(1, 0, -1)).any().item() != 0) {
        throw new DataException(MASK + " has padding before a token; pad on the right");
      }
      lengths = real.sum(1).toLongArray();
    }
    return new PackedTokens(pass, lengths);
  }

  /** The steps of the pass's padded ids, for a later layer that gets this many packed tokens. */
  static long steps(Pass pass, long tokens) {
    return Stream.of(IDS, NamedTensors.FEATURES, MASK)
        .filter(pass::hasInput)
        .map(name -> pass.input(name).size(1))
        .findFirst()
        .orElse(tokens / Math.max(1, pass.rows()));
  }

  long[] lengths() {
    return lengths;
  }

  boolean generates() {
    return pass.hasInput(CACHE);
  }

  private Tensor onDevice(LongStream values) {
    return Tensor.of(values.toArray()).to(pass.device());
  }

  /** Where each token lies among rows of this many steps, end to end. */
  Tensor places(long steps) {
    return onDevice(
        IntStream.range(0, lengths.length)
            .boxed()
            .flatMapToLong(row -> LongStream.range(row * steps, row * steps + lengths[row])));
  }

  /** The real steps of {@code [rows, steps]}. */
  Tensor pack(Tensor padded) {
    return padded.flatten().indexSelect(0, places(padded.size(1)));
  }

  Tensor ids(Tensor padded) {
    return pack(padded.dim() == 3 ? padded.select(2, 0) : padded);
  }

  /** Which of a pair's texts each token is from. */
  Tensor types(Tensor padded) {
    return pack(
        padded.dim() == 3
            ? padded.select(2, 1)
            : pass.hasInput("token_type_ids")
                ? WholeNumbers.any(pass.input("token_type_ids"), "a token's type")
                : Tensor.zerosLike(padded));
  }

  /** Each token's place in its text, which may have at most {@code limit}. */
  long[] positions(long limit) {
    long[] positions =
        IntStream.range(0, lengths.length)
            .boxed()
            .flatMapToLong(row -> LongStream.range(cached[row], cached[row] + lengths[row]))
            .toArray();
    long longest = Arrays.stream(positions).max().orElse(0) + 1;
    if (longest > limit) {
      throw new DataException(
          "a row has " + longest + " tokens, and the model takes at most " + limit);
    }
    return positions;
  }

  Tensor positionIds(long limit) {
    return onDevice(Arrays.stream(positions(limit)));
  }

  /** Each row's first or last token, and zeros for a row that has none. */
  Tensor ends(Tensor x, boolean last) {
    long[] places = new long[lengths.length];
    long start = 0;
    for (int row = 0; row < places.length; row++) {
      places[row] = lengths[row] == 0 ? x.size(0) : last ? start + lengths[row] - 1 : start;
      start += lengths[row];
    }
    boolean hasEmpty = Arrays.stream(lengths).anyMatch(length -> length == 0);
    return (hasEmpty ? x.pad(0, 0, 0, 1) : x).indexSelect(0, onDevice(Arrays.stream(places)));
  }

  /** A residual plus what a child gives for {@code x}, after dropout. */
  Tensor added(Tensor residual, String child, Tensor x, double p) {
    return p == 0 || !pass.isTraining()
        ? LAYERS.linear(pass, child, x, LinearEpilogue.adding(residual))
        : residual.add(dropout(pass.forward(child, x), p));
  }

  Tensor dropout(Tensor x, double p) {
    if (p == 0 || !pass.isTraining()) {
      return x;
    }
    Draw rows = LAYERS.drawByRow(pass);
    GpuKernels gpu = GpuKernels.of(TENSORS.data(x));
    if (gpu != null) {
      Tensor factors = TensorMemory.allocate(x.device(), x.dtype(), x.shape());
      gpu.dropoutFactors(rows, p, packing.starts(), TENSORS.data(factors));
      return x.mul(factors);
    }
    List<Tensor> factors = new ArrayList<>(List.of(Tensor.on(x.device(), pass.dtype()).zeros(0)));
    for (int row = 0; row < lengths.length; row++) {
      factors.add(mask(rows, p, row, 1, lengths[row] * x.size(1)).factors().get().flatten());
    }
    return x.mul(Tensor.cat(factors).reshape(x.shape()));
  }

  /** For some rows from {@code first} on, whose count is the shape's first size. */
  private DropoutMask mask(Draw rows, double p, int first, long... shape) {
    long[] strides = Layout.of(shape).strides();
    strides[0] = rows.positions().stride(0);
    Layout positions =
        Layout.strided(shape, strides, rows.positions().offset() + first * strides[0]);
    return DropoutMask.of(rows.at(positions), p, pass.device(), pass.dtype(), pass.dtype(), shape);
  }

  /**
   * Attention within each row, on {@code [tokens, heads * size]}.
   *
   * @param layer the block's number if it sees only earlier tokens, and otherwise -1
   * @param p the dropout on the attention weights
   */
  Tensor attend(Tensor q, Tensor k, Tensor v, long size, int layer, double p) {
    if (q.size(0) == 0) {
      return q;
    }
    long heads = q.size(1) / size;
    double scale = 1 / Math.sqrt((double) size);
    Draw dropout = p == 0 || !pass.isTraining() ? null : LAYERS.drawByRow(pass);
    if (!generates() && q.dtype() == DType.F32) {
      List<Tensor> operands = Stream.of(q, k, v).map(x -> forEachHead(x, heads, size)).toList();
      Tensor mixed = TiledAttention.packed(operands, packing, layer >= 0, scale, dropout, p);
      if (mixed != null) {
        return mixed.transpose(1, 2).reshape(q.shape());
      }
    }
    // Neighbours of one length share a call.
    List<int[]> runs = new ArrayList<>();
    for (int row = 0; row < lengths.length; row++) {
      if (row > 0 && lengths[row] == lengths[row - 1] && !generates()) {
        runs.get(runs.size() - 1)[1]++;
      } else {
        runs.add(new int[] {row, 1});
      }
    }
    runs.removeIf(run -> lengths[run[0]] == 0);
    long[] counts = runs.stream().mapToLong(run -> run[1] * lengths[run[0]]).toArray();
    List<List<Tensor>> parts =
        Stream.of(q, k, v).map(x -> counts.length == 1 ? List.of(x) : x.split(counts)).toList();
    List<Tensor> results = new ArrayList<>();
    for (int i = 0; i < runs.size(); i++) {
      int row = runs.get(i)[0];
      long rows = runs.get(i)[1];
      long length = lengths[row];
      Tensor[] own = new Tensor[3];
      for (int part = 0; part < 3; part++) {
        Tensor byHeads = parts.get(part).get(i).reshape(rows, length, -1, size).transpose(1, 2);
        own[part] = part > 0 && generates() ? withEarlier(byHeads, row, layer, part - 1) : byHeads;
      }
      // After the prompt, a row has one new token, which sees all others.
      boolean causal = layer >= 0 && cached[row] == 0;
      Tensor mixed =
          TENSORS.attention(
              own[0],
              own[1],
              own[2],
              null,
              causal,
              scale,
              dropout == null ? null : mask(dropout, p, row, rows, heads, length, length));
      results.add(mixed.transpose(1, 2).reshape(rows * length, heads * size));
    }
    return results.size() == 1 ? results.get(0) : Tensor.cat(results);
  }

  /** As {@code [1, heads, tokens, size]}. A head that several share is repeated. */
  private static Tensor forEachHead(Tensor x, long heads, long size) {
    long tokens = x.size(0);
    long own = x.size(1) / size;
    Tensor all =
        own == heads ? x : x.reshape(tokens, own, 1, size).expand(tokens, own, heads / own, size);
    return all.reshape(1, tokens, heads, size).transpose(1, 2);
  }

  /** Adds a row's new keys or values to the cache, and gives all that it has. */
  private Tensor withEarlier(Tensor added, int row, int layer, int which) {
    Tensor all =
        pass.input(CACHE)
            .narrow(0, row, 1)
            .select(1, layer)
            .select(1, which)
            .narrow(2, 0, cached[row] + lengths[row]);
    all.narrow(2, cached[row], lengths[row]).copyInPlace(added);
    return all;
  }
}
