package kindling.tensor;

import static kindling.tensor.Tape.edge;
import static kindling.tensor.Tape.record;

import java.util.function.BinaryOperator;
import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.Scalar;
import kindling.backend.Unary;

/** Element-wise arithmetic. Operands broadcast, and dtypes promote as in PyTorch. */
public sealed interface ArithmeticOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  default Tensor add(Tensor other) {
    Tensor out = Kernels.map("add", Binary.ADD, self(), other);
    return record("add", out, edge(self(), grad -> grad), edge(other, grad -> grad));
  }

  default Tensor add(long other) {
    return shifted("add", Binary.ADD, Scalar.of(other));
  }

  default Tensor add(double other) {
    return shifted("add", Binary.ADD, Scalar.of(other));
  }

  default Tensor sub(Tensor other) {
    Promotion.requireNumeric("sub", self());
    Promotion.requireNumeric("sub", other);
    Tensor out = Kernels.map("sub", Binary.SUB, self(), other);
    return record("sub", out, edge(self(), grad -> grad), edge(other, Tensor::neg));
  }

  default Tensor sub(long other) {
    Promotion.requireNumeric("sub", self());
    return shifted("sub", Binary.SUB, Scalar.of(other));
  }

  default Tensor sub(double other) {
    Promotion.requireNumeric("sub", self());
    return shifted("sub", Binary.SUB, Scalar.of(other));
  }

  private Tensor shifted(String operation, Binary function, Scalar other) {
    return record(operation, Kernels.map(function, self(), other), self(), grad -> grad);
  }

  default Tensor mul(Tensor other) {
    Tensor x = self();
    Tensor out = Kernels.map("mul", Binary.MUL, x, other);
    return record(
        "mul", out, edge(x, grad -> grad.mul(other), other), edge(other, grad -> grad.mul(x), x));
  }

  default Tensor mul(long other) {
    return record(
        "mul", Kernels.map(Binary.MUL, self(), Scalar.of(other)), self(), grad -> grad.mul(other));
  }

  default Tensor mul(double other) {
    return record(
        "mul", Kernels.map(Binary.MUL, self(), Scalar.of(other)), self(), grad -> grad.mul(other));
  }

  /** True division: integers give F32. */
  default Tensor div(Tensor other) {
    Tensor x = self();
    DType dtype = Promotion.floating(Promotion.of(x, other));
    Tensor out = Kernels.map("div", Binary.DIV, x, other, dtype, dtype);
    return record(
        "div",
        out,
        edge(x, grad -> grad.div(other), other),
        edge(other, grad -> grad.neg().mul(x.div(other).div(other)), x, other));
  }

  default Tensor div(long other) {
    return div((double) other);
  }

  default Tensor div(double other) {
    return record(
        "div", Kernels.map(Binary.DIV, self(), Scalar.of(other)), self(), grad -> grad.div(other));
  }

  /**
   * The quotient rounded down, like Python's {@code //}. Its gradient is zero.
   *
   * @throws kindling.DataException if an integer is divided by zero, as do {@link #truncDivide},
   *     {@link #remainder} and {@link #fmod}
   */
  default Tensor floorDivide(Tensor other) {
    return quotient("floorDivide", Binary.FLOOR_DIV, other);
  }

  default Tensor floorDivide(long other) {
    return quotient("floorDivide", Binary.FLOOR_DIV, Scalar.of(other));
  }

  default Tensor floorDivide(double other) {
    return quotient("floorDivide", Binary.FLOOR_DIV, Scalar.of(other));
  }

  /**
   * The quotient rounded toward zero, like Java's integer division: PyTorch's {@code div} with
   * {@code rounding_mode="trunc"}. Its gradient is zero.
   */
  default Tensor truncDivide(Tensor other) {
    return quotient("truncDivide", Binary.TRUNC_DIV, other);
  }

  default Tensor truncDivide(long other) {
    return quotient("truncDivide", Binary.TRUNC_DIV, Scalar.of(other));
  }

  default Tensor truncDivide(double other) {
    return quotient("truncDivide", Binary.TRUNC_DIV, Scalar.of(other));
  }

  private Tensor quotient(String operation, Binary function, Tensor other) {
    Tensor out = Kernels.divide(operation, function, self(), other);
    return record(operation, out, edge(self(), Tensor::zerosLike), edge(other, Tensor::zerosLike));
  }

  private Tensor quotient(String operation, Binary function, Scalar other) {
    Tensor out = Kernels.divide(operation, function, self(), other);
    return record(operation, out, self(), Tensor::zerosLike);
  }

  /** What {@link #floorDivide} leaves. It has the divisor's sign, like Python's {@code %}. */
  default Tensor remainder(Tensor other) {
    return rest("remainder", Binary.REMAINDER, other, Tensor::floorDivide);
  }

  default Tensor remainder(long other) {
    return rest("remainder", Binary.REMAINDER, Scalar.of(other));
  }

  default Tensor remainder(double other) {
    return rest("remainder", Binary.REMAINDER, Scalar.of(other));
  }

  /** What {@link #truncDivide} leaves. It has the dividend's sign, like Java's {@code %}. */
  default Tensor fmod(Tensor other) {
    return rest("fmod", Binary.FMOD, other, Tensor::truncDivide);
  }

  default Tensor fmod(long other) {
    return rest("fmod", Binary.FMOD, Scalar.of(other));
  }

  default Tensor fmod(double other) {
    return rest("fmod", Binary.FMOD, Scalar.of(other));
  }

  private Tensor rest(
      String operation, Binary function, Tensor other, BinaryOperator<Tensor> quotient) {
    Tensor x = self();
    return record(
        operation,
        Kernels.divide(operation, function, x, other),
        edge(x, grad -> grad),
        edge(other, grad -> grad.neg().mul(quotient.apply(x, other)), x, other));
  }

  private Tensor rest(String operation, Binary function, Scalar other) {
    Tensor out = Kernels.divide(operation, function, self(), other);
    return record(operation, out, self(), grad -> grad);
  }

  /** Each element to a power. An integer's negative power is truncated toward zero. */
  default Tensor pow(Tensor exponent) {
    Tensor x = self();
    Tensor out = Kernels.map("pow", Binary.POW, x, exponent);
    DType dtype = out.dtype();
    return record(
        "pow",
        out,
        edge(
            x,
            grad -> {
              Tensor lowered = x.pow(exponent.to(dtype).sub(1));
              return Slopes.unless(exponent.eq(0), grad.mul(exponent.mul(lowered)));
            },
            x,
            exponent),
        edge(
            exponent,
            grad -> {
              Tensor flat = x.eq(0).logicalAnd(exponent.ge(0));
              return grad.mul(Slopes.unless(flat, out.mul(x.to(dtype).log())));
            },
            x,
            exponent,
            out));
  }

  /** Integers stay integers, and so refuse a negative exponent. */
  default Tensor pow(long exponent) {
    Tensor x = self();
    if (x.dtype().isFloatingPoint()) {
      return pow((double) exponent);
    }
    if (exponent < 0) {
      throw Promotion.error(
          "pow", x, "integers have no power " + exponent + "; convert them with to(DType.F32)");
    }
    return Kernels.map(Binary.POW, x, Scalar.of(exponent));
  }

  default Tensor pow(double exponent) {
    Tensor x = self();
    return record(
        "pow",
        Tape.recording(false, () -> power(exponent)),
        x,
        grad ->
            exponent == 0 ? Tensor.zerosLike(grad) : grad.mul(x.pow(exponent - 1).mul(exponent)),
        x);
  }

  /** The common exponents take the same short cuts as in PyTorch. */
  private Tensor power(double exponent) {
    Tensor x = self().to(Promotion.floating(self().dtype()));
    if (exponent == 1) {
      return new Tensor(Kernels.copy(x.data, x.dtype()));
    } else if (exponent == 2) {
      return x.square();
    } else if (exponent == 3) {
      return x.square().mul(x);
    } else if (exponent == 0.5) {
      return x.sqrt();
    } else if (exponent == -0.5) {
      return x.rsqrt();
    } else if (exponent == -1) {
      return x.reciprocal();
    }
    return Kernels.map(Binary.POW, x, Scalar.of(exponent));
  }

  /** {@code x * scale + shift}, with the values of those two steps and the memory of one. */
  default Tensor affine(double scale, double shift) {
    Tensor scaled = Kernels.map(Binary.MUL, self(), Scalar.of(scale));
    Tensor out = Kernels.then(scaled, Binary.ADD, Scalar.of(shift));
    return record("affine", out, self(), grad -> grad.mul(scale));
  }

  /** Integers stay integers. */
  default Tensor affine(long scale, long shift) {
    Tensor scaled = Kernels.map(Binary.MUL, self(), Scalar.of(scale));
    Tensor out = Kernels.then(scaled, Binary.ADD, Scalar.of(shift));
    return record("affine", out, self(), grad -> grad.mul(scale));
  }

  /** {@code 1 / x}; integers give F32. */
  default Tensor reciprocal() {
    Tensor out = Kernels.map(Binary.DIV, Scalar.of(1), self(), Promotion.floating(self().dtype()));
    return record("reciprocal", out, self(), grad -> grad.neg().mul(out.square()), out);
  }

  /** The gradient at zero is zero. */
  default Tensor abs() {
    Tensor x = self();
    Promotion.requireNumeric("abs", x);
    Tensor out = Kernels.map(Unary.ABS, x, Promotion.computed(x.dtype()));
    return record("abs", out, x, grad -> grad.mul(x.sign()), x);
  }

  /** Exactly -1, 0 or 1, in the tensor's dtype; 0 for NaN. */
  default Tensor sign() {
    Tensor out = Kernels.map(Unary.SIGN, self(), Promotion.computed(self().dtype()));
    return record("sign", out, self(), Tensor::zerosLike);
  }

  default Tensor neg() {
    Promotion.requireNumeric("neg", self());
    return record(
        "neg",
        Kernels.map(Unary.NEG, self(), Promotion.computed(self().dtype())),
        self(),
        Tensor::neg);
  }

  default Tensor square() {
    Tensor x = self().dtype() == DType.BOOL ? self().to(DType.I64) : self();
    return record(
        "square", Kernels.map("square", Binary.MUL, x, x), x, grad -> grad.mul(x.mul(2)), x);
  }
}
