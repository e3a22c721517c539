package kindling.nn.internal.layers;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import kindling.DType;
import kindling.DataException;
import kindling.backend.Refusal;
import kindling.backend.Strided;
import kindling.internal.Numbers;
import kindling.tensor.Tensor;

/**
 * Ids and lengths of any dtype as I64, checked on their device.
 *
 * <p>A floating-point input has been cast to the network's dtype. From the point where that dtype
 * starts to skip whole numbers, a value may be another one rounded, so it is refused.
 */
public final class WholeNumbers {
  private WholeNumbers() {}

  /**
   * Numbers from zero up to the bound.
   *
   * @param what starts an error's message, before the value
   * @param rule says where the bound comes from
   */
  public static Tensor below(Tensor x, long bound, String what, String rule) {
    DType dtype = x.dtype();
    Strided given = TENSORS.data(x);
    Strided out = given.backend().allocate(DType.I64, x.shape());
    Refusal refusal =
        value -> {
          double number = value.real();
          String problem =
              number != Math.rint(number)
                  ? " is not a whole number"
                  : number < 0 || number >= (double) bound
                      ? " is outside 0.." + (bound - 1) + ": " + rule
                      : mayBeRounded(dtype);
          return new DataException(what + " " + Numbers.text(number) + problem);
        };
    given.backend().toIndices(given, Math.min(bound, exactBelow(dtype)), out, refusal);
    return TENSORS.tensor(out);
  }

  /** Whole numbers of either sign, with no bound. */
  public static Tensor any(Tensor x, String what) {
    DType dtype = x.dtype();
    if (!dtype.isFloatingPoint()) {
      return x.to(DType.I64);
    }
    Tensor values = x.detach();
    Strided sizes = TENSORS.data(values.abs());
    Strided out = sizes.backend().allocate(DType.I64, x.shape());
    Refusal refusal =
        size ->
            new DataException(
                what
                    + " of magnitude "
                    + Numbers.text(size.real())
                    + (size.real() != Math.rint(size.real())
                        ? " is not a whole number"
                        : mayBeRounded(dtype)));
    sizes.backend().toIndices(sizes, exactBelow(dtype), out, refusal);
    return TENSORS.tensor(out).mul(values.sign().to(DType.I64));
  }

  private static String mayBeRounded(DType dtype) {
    return " may have been rounded: "
        + dtype
        + " tells whole numbers apart only below "
        + exactBelow(dtype)
        + "; give this input as integers";
  }

  /** A dtype holds every whole number below this. */
  public static long exactBelow(DType dtype) {
    return switch (dtype) {
      case BF16 -> 1L << 8;
      case F16 -> 1L << 11;
      case F32 -> 1L << 24;
      case F64 -> 1L << 53;
      default -> Long.MAX_VALUE;
    };
  }
}
