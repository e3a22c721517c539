package kindling.tensor.table;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongUnaryOperator;
import kindling.DType;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;

/**
 * The ways in which each row's inputs are varied. PyTorch decides the result of each, or that it is
 * refused.
 */
enum Variant {
  F64(DType.F64),
  F32(DType.F32),
  F16(DType.F16),
  BF16(DType.BF16),
  I64(DType.I64),
  I32(DType.I32),
  U8(DType.U8),
  BOOL(DType.BOOL),
  I32_WITH_F16(DType.I32, DType.F16),
  F16_WITH_BF16(DType.F16, DType.BF16),
  F32_WITH_F64(DType.F32, DType.F64),
  U8_WITH_I32(DType.U8, DType.I32),
  I64_WITH_BOOL(DType.I64, DType.BOOL),
  /** NaN, infinities and zeros among ordinary values. */
  SPECIAL(DType.F32),
  /** Every size 3 becomes 0. */
  EMPTY(DType.F64),
  /** Every input has no dimensions. */
  SCALAR(DType.F64);

  static final Variant[] MIXED = {
    I32_WITH_F16, F16_WITH_BF16, F32_WITH_F64, U8_WITH_I32, I64_WITH_BOOL
  };

  private static final double[] SPECIALS = {
    Double.NaN, Double.POSITIVE_INFINITY, 0, Double.NEGATIVE_INFINITY, Double.POSITIVE_INFINITY
  };

  private final DType first;
  private final DType others;

  Variant(DType dtype) {
    this(dtype, dtype);
  }

  Variant(DType first, DType others) {
    this.first = first;
    this.others = others;
  }

  static List<Variant> of(Op op) {
    long data = op.inputs.stream().filter(OpInput::isData).count();
    if (op.refused || op.inputs.isEmpty()) {
      return List.of(F64);
    }
    return Arrays.stream(values())
        .filter(variant -> !op.unlike.containsKey(variant))
        .filter(
            variant ->
                variant == F64
                    || variant == EMPTY
                    || variant == SCALAR
                    || data > (variant.first == variant.others ? 0 : 1))
        .toList();
  }

  List<Tensor> inputs(Op op) {
    return inputs(op, size -> this == EMPTY && size == 3 ? 0 : size);
  }

  /** Every size 5 becomes 67, which reaches the body and the tail of a vector loop. */
  List<Tensor> largeInputs(Op op) {
    return inputs(op, size -> size == 5 ? 67 : size);
  }

  private List<Tensor> inputs(Op op, LongUnaryOperator resize) {
    Rng rng = Rng.of(op.toString().hashCode());
    List<Tensor> inputs = new ArrayList<>();
    int data = 0;
    for (OpInput input : op.inputs) {
      Tensor x =
          input
              .maker()
              .apply(
                  rng,
                  this == SCALAR
                      ? new long[0]
                      : Arrays.stream(input.shape()).map(resize).toArray());
      if (input.isData()) {
        x = typed(this == SPECIAL ? sprinkled(x, data) : x, data++ == 0 ? first : others);
        x.requireGrad(
            this == F64 || this == F32 || this == EMPTY || this == SCALAR || this == F32_WITH_F64);
      }
      inputs.add(x);
    }
    return inputs;
  }

  private static Tensor typed(Tensor x, DType dtype) {
    if (dtype.isFloatingPoint()) {
      return x.to(dtype);
    }
    long[] whole =
        Arrays.stream(x.toDoubleArray())
            .mapToLong(
                value ->
                    dtype == DType.BOOL
                        ? (value > 0 ? 1 : 0)
                        : Math.round(3 * (dtype == DType.U8 ? Math.abs(value) : value)))
            .toArray();
    return Tensor.of(whole, x.shape()).to(dtype);
  }

  private static Tensor sprinkled(Tensor x, int input) {
    double[] values = x.toDoubleArray();
    for (int i = 1, kind = 2 * input; i < values.length; i += 3 + input) {
      values[i] = SPECIALS[kind++ % SPECIALS.length];
    }
    return Tensor.of(values, x.shape());
  }
}
