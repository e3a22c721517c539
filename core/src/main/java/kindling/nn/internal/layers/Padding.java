package kindling.nn.internal.layers;

import java.util.Arrays;
import kindling.DType;
import kindling.ShapeException;
import kindling.nn.Pass;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * Finds the padded steps of {@code [rows, steps, ...]}, from a named input with lengths or a mask.
 */
public final class Padding {
  private Padding() {}

  /** I64 {@code [rows]}, from an input of that shape or {@code [rows, 1]}. */
  public static Tensor lengths(String layer, Pass pass, String input, Tensor x) {
    Tensor given = pass.input(input);
    if (!given.layout().hasShape(x.size(0)) && !given.layout().hasShape(x.size(0), 1)) {
      throw mismatch(layer, input, given, "one length for each row", x);
    }
    return WholeNumbers.below(
        given.flatten(),
        x.size(1) + 1,
        layer + ": input \"" + input + "\": length",
        "the sequences have " + x.size(1) + " steps");
  }

  /** BOOL {@code [rows, steps]}: true from each row's length on. */
  public static Tensor beyond(Tensor lengths, long steps) {
    return Tensor.on(lengths.device(), DType.I64).arange(steps).ge(lengths.unsqueeze(1));
  }

  /** BOOL {@code [rows, steps]}, from an input of that shape that holds ones and zeros. */
  static Tensor marked(String layer, Pass pass, String input, Tensor x) {
    Tensor given = pass.input(input);
    if (!given.layout().hasShape(x.size(0), x.size(1))) {
      throw mismatch(layer, input, given, "one mark for each step", x);
    }
    String what = layer + ": input \"" + input + "\": mark";
    return given.dtype() == DType.BOOL
        ? given.contiguous()
        : WholeNumbers.below(given, 2, what, "1 is padding, and 0 is not").ne(0);
  }

  /** {@code [rows, steps, width]} with zeros for its padding, whatever that held. */
  public static Tensor cleared(Tensor x, @Nullable Tensor padded) {
    return padded == null ? x : x.maskedFill(padded.unsqueeze(2), 0);
  }

  /** The last step of each row of {@code [rows, steps, width]}; step 0 for a length of zero. */
  public static Tensor last(Tensor x, Tensor lengths) {
    Tensor index = lengths.sub(1).clampMin(0).reshape(x.size(0), 1, 1);
    return x.gather(1, index.expand(x.size(0), 1, x.size(2))).squeeze(1);
  }

  private static ShapeException mismatch(
      String layer, String input, Tensor given, String wanted, Tensor x) {
    return new ShapeException(
        layer
            + ": input \""
            + input
            + "\" is "
            + Arrays.toString(given.shape())
            + ", and must hold "
            + wanted
            + " of "
            + Arrays.toString(x.shape()));
  }
}
