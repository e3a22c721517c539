package kindling.spark.tensor;

import java.util.Arrays;
import java.util.stream.Stream;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.operations.BlockTasks;
import kindling.spark.tensor.internal.operations.Elementwise;
import kindling.tensor.Tensor;

/**
 * The element-wise operations, each of which is {@link Tensor}'s on every block. Operands
 * broadcast, may have unlike blocks, and may be local.
 */
public sealed interface DistributedElementwiseOps permits DistributedTensor {
  private DistributedTensor map(BlockFunction function) {
    DistributedTensor x = (DistributedTensor) this;
    return BlockTasks.map(
        KernelKind.ELEMENTWISE, x, x.grid, function.apply(Elementwise.sample(x)).dtype(), function);
  }

  private DistributedTensor zip(
      String name, Elementwise.Operation operation, DistributedTensor... others) {
    return Elementwise.apply(
        name,
        operation,
        Stream.concat(Stream.of((DistributedTensor) this), Stream.of(others))
            .toArray(DistributedTensor[]::new));
  }

  private DistributedTensor local(Tensor operand) {
    return ((DistributedTensor) this).operand(operand);
  }

  default DistributedTensor add(DistributedTensor other) {
    return zip("add", x -> x[0].add(x[1]), other);
  }

  default DistributedTensor add(Tensor other) {
    return add(local(other));
  }

  default DistributedTensor add(long other) {
    return map(x -> x.add(other));
  }

  default DistributedTensor add(double other) {
    return map(x -> x.add(other));
  }

  default DistributedTensor sub(DistributedTensor other) {
    return zip("sub", x -> x[0].sub(x[1]), other);
  }

  default DistributedTensor sub(Tensor other) {
    return sub(local(other));
  }

  default DistributedTensor sub(long other) {
    return map(x -> x.sub(other));
  }

  default DistributedTensor sub(double other) {
    return map(x -> x.sub(other));
  }

  default DistributedTensor mul(DistributedTensor other) {
    return zip("mul", x -> x[0].mul(x[1]), other);
  }

  default DistributedTensor mul(Tensor other) {
    return mul(local(other));
  }

  default DistributedTensor mul(long other) {
    return map(x -> x.mul(other));
  }

  default DistributedTensor mul(double other) {
    return map(x -> x.mul(other));
  }

  default DistributedTensor div(DistributedTensor other) {
    return zip("div", x -> x[0].div(x[1]), other);
  }

  default DistributedTensor div(Tensor other) {
    return div(local(other));
  }

  default DistributedTensor div(long other) {
    return map(x -> x.div(other));
  }

  default DistributedTensor div(double other) {
    return map(x -> x.div(other));
  }

  default DistributedTensor floorDivide(DistributedTensor other) {
    return zip("floorDivide", x -> x[0].floorDivide(x[1]), other);
  }

  default DistributedTensor floorDivide(Tensor other) {
    return floorDivide(local(other));
  }

  default DistributedTensor floorDivide(long other) {
    return map(x -> x.floorDivide(other));
  }

  default DistributedTensor floorDivide(double other) {
    return map(x -> x.floorDivide(other));
  }

  default DistributedTensor truncDivide(DistributedTensor other) {
    return zip("truncDivide", x -> x[0].truncDivide(x[1]), other);
  }

  default DistributedTensor truncDivide(Tensor other) {
    return truncDivide(local(other));
  }

  default DistributedTensor truncDivide(long other) {
    return map(x -> x.truncDivide(other));
  }

  default DistributedTensor truncDivide(double other) {
    return map(x -> x.truncDivide(other));
  }

  default DistributedTensor remainder(DistributedTensor other) {
    return zip("remainder", x -> x[0].remainder(x[1]), other);
  }

  default DistributedTensor remainder(Tensor other) {
    return remainder(local(other));
  }

  default DistributedTensor remainder(long other) {
    return map(x -> x.remainder(other));
  }

  default DistributedTensor remainder(double other) {
    return map(x -> x.remainder(other));
  }

  default DistributedTensor fmod(DistributedTensor other) {
    return zip("fmod", x -> x[0].fmod(x[1]), other);
  }

  default DistributedTensor fmod(Tensor other) {
    return fmod(local(other));
  }

  default DistributedTensor fmod(long other) {
    return map(x -> x.fmod(other));
  }

  default DistributedTensor fmod(double other) {
    return map(x -> x.fmod(other));
  }

  default DistributedTensor pow(DistributedTensor exponent) {
    return zip("pow", x -> x[0].pow(x[1]), exponent);
  }

  default DistributedTensor pow(Tensor exponent) {
    return pow(local(exponent));
  }

  default DistributedTensor pow(long exponent) {
    return map(x -> x.pow(exponent));
  }

  default DistributedTensor pow(double exponent) {
    return map(x -> x.pow(exponent));
  }

  default DistributedTensor affine(double scale, double shift) {
    return map(x -> x.affine(scale, shift));
  }

  default DistributedTensor affine(long scale, long shift) {
    return map(x -> x.affine(scale, shift));
  }

  default DistributedTensor reciprocal() {
    return map(Tensor::reciprocal);
  }

  default DistributedTensor abs() {
    return map(Tensor::abs);
  }

  default DistributedTensor sign() {
    return map(Tensor::sign);
  }

  default DistributedTensor neg() {
    return map(Tensor::neg);
  }

  default DistributedTensor square() {
    return map(Tensor::square);
  }

  default DistributedTensor exp() {
    return map(Tensor::exp);
  }

  default DistributedTensor expm1() {
    return map(Tensor::expm1);
  }

  default DistributedTensor log() {
    return map(Tensor::log);
  }

  default DistributedTensor log1p() {
    return map(Tensor::log1p);
  }

  default DistributedTensor sqrt() {
    return map(Tensor::sqrt);
  }

  default DistributedTensor rsqrt() {
    return map(Tensor::rsqrt);
  }

  default DistributedTensor sin() {
    return map(Tensor::sin);
  }

  default DistributedTensor cos() {
    return map(Tensor::cos);
  }

  default DistributedTensor tan() {
    return map(Tensor::tan);
  }

  default DistributedTensor asin() {
    return map(Tensor::asin);
  }

  default DistributedTensor acos() {
    return map(Tensor::acos);
  }

  default DistributedTensor atan() {
    return map(Tensor::atan);
  }

  default DistributedTensor atan2(DistributedTensor other) {
    return zip("atan2", x -> x[0].atan2(x[1]), other);
  }

  default DistributedTensor atan2(Tensor other) {
    return atan2(local(other));
  }

  default DistributedTensor sinh() {
    return map(Tensor::sinh);
  }

  default DistributedTensor cosh() {
    return map(Tensor::cosh);
  }

  default DistributedTensor asinh() {
    return map(Tensor::asinh);
  }

  default DistributedTensor acosh() {
    return map(Tensor::acosh);
  }

  default DistributedTensor atanh() {
    return map(Tensor::atanh);
  }

  default DistributedTensor erf() {
    return map(Tensor::erf);
  }

  default DistributedTensor floor() {
    return map(Tensor::floor);
  }

  default DistributedTensor ceil() {
    return map(Tensor::ceil);
  }

  default DistributedTensor round() {
    return map(Tensor::round);
  }

  default DistributedTensor relu() {
    return map(Tensor::relu);
  }

  default DistributedTensor leakyRelu() {
    return map(Tensor::leakyRelu);
  }

  default DistributedTensor leakyRelu(double negativeSlope) {
    return map(x -> x.leakyRelu(negativeSlope));
  }

  default DistributedTensor relu6() {
    return map(Tensor::relu6);
  }

  default DistributedTensor prelu(Tensor weight) {
    DistributedTensor self = (DistributedTensor) this;
    long[] row = self.shape();
    Arrays.setAll(row, axis -> axis == 1 ? row[axis] : 1);
    // At -1, the function gives the negated slopes, checked and in the shape that broadcasts.
    Tensor slopes = Tensor.on(weight.device(), self.dtype()).ones(row).neg().prelu(weight).neg();
    return zip("prelu", x -> x[0].where(x[0].gt(0), x[0].mul(x[1])), local(slopes));
  }

  default DistributedTensor elu() {
    return map(Tensor::elu);
  }

  default DistributedTensor elu(double alpha) {
    return map(x -> x.elu(alpha));
  }

  default DistributedTensor hardsigmoid() {
    return map(Tensor::hardsigmoid);
  }

  default DistributedTensor hardswish() {
    return map(Tensor::hardswish);
  }

  default DistributedTensor mish() {
    return map(Tensor::mish);
  }

  default DistributedTensor sigmoid() {
    return map(Tensor::sigmoid);
  }

  default DistributedTensor tanh() {
    return map(Tensor::tanh);
  }

  default DistributedTensor softplus() {
    return map(Tensor::softplus);
  }

  default DistributedTensor softplus(double beta) {
    return map(x -> x.softplus(beta));
  }

  default DistributedTensor softplus(double beta, double threshold) {
    return map(x -> x.softplus(beta, threshold));
  }

  default DistributedTensor silu() {
    return map(Tensor::silu);
  }

  default DistributedTensor gelu() {
    return map(Tensor::gelu);
  }

  default DistributedTensor geluTanh() {
    return map(Tensor::geluTanh);
  }

  default DistributedTensor eq(DistributedTensor other) {
    return zip("eq", x -> x[0].eq(x[1]), other);
  }

  default DistributedTensor eq(Tensor other) {
    return eq(local(other));
  }

  default DistributedTensor eq(long other) {
    return map(x -> x.eq(other));
  }

  default DistributedTensor eq(double other) {
    return map(x -> x.eq(other));
  }

  default DistributedTensor ne(DistributedTensor other) {
    return zip("ne", x -> x[0].ne(x[1]), other);
  }

  default DistributedTensor ne(Tensor other) {
    return ne(local(other));
  }

  default DistributedTensor ne(long other) {
    return map(x -> x.ne(other));
  }

  default DistributedTensor ne(double other) {
    return map(x -> x.ne(other));
  }

  default DistributedTensor lt(DistributedTensor other) {
    return zip("lt", x -> x[0].lt(x[1]), other);
  }

  default DistributedTensor lt(Tensor other) {
    return lt(local(other));
  }

  default DistributedTensor lt(long other) {
    return map(x -> x.lt(other));
  }

  default DistributedTensor lt(double other) {
    return map(x -> x.lt(other));
  }

  default DistributedTensor le(DistributedTensor other) {
    return zip("le", x -> x[0].le(x[1]), other);
  }

  default DistributedTensor le(Tensor other) {
    return le(local(other));
  }

  default DistributedTensor le(long other) {
    return map(x -> x.le(other));
  }

  default DistributedTensor le(double other) {
    return map(x -> x.le(other));
  }

  default DistributedTensor gt(DistributedTensor other) {
    return zip("gt", x -> x[0].gt(x[1]), other);
  }

  default DistributedTensor gt(Tensor other) {
    return gt(local(other));
  }

  default DistributedTensor gt(long other) {
    return map(x -> x.gt(other));
  }

  default DistributedTensor gt(double other) {
    return map(x -> x.gt(other));
  }

  default DistributedTensor ge(DistributedTensor other) {
    return zip("ge", x -> x[0].ge(x[1]), other);
  }

  default DistributedTensor ge(Tensor other) {
    return ge(local(other));
  }

  default DistributedTensor ge(long other) {
    return map(x -> x.ge(other));
  }

  default DistributedTensor ge(double other) {
    return map(x -> x.ge(other));
  }

  default DistributedTensor isNan() {
    return map(Tensor::isNan);
  }

  default DistributedTensor isInf() {
    return map(Tensor::isInf);
  }

  default DistributedTensor isFinite() {
    return map(Tensor::isFinite);
  }

  default DistributedTensor logicalAnd(DistributedTensor other) {
    return zip("logicalAnd", x -> x[0].logicalAnd(x[1]), other);
  }

  default DistributedTensor logicalAnd(Tensor other) {
    return logicalAnd(local(other));
  }

  default DistributedTensor logicalOr(DistributedTensor other) {
    return zip("logicalOr", x -> x[0].logicalOr(x[1]), other);
  }

  default DistributedTensor logicalOr(Tensor other) {
    return logicalOr(local(other));
  }

  default DistributedTensor logicalXor(DistributedTensor other) {
    return zip("logicalXor", x -> x[0].logicalXor(x[1]), other);
  }

  default DistributedTensor logicalXor(Tensor other) {
    return logicalXor(local(other));
  }

  default DistributedTensor logicalNot() {
    return map(Tensor::logicalNot);
  }

  default DistributedTensor maximum(DistributedTensor other) {
    return zip("maximum", x -> x[0].maximum(x[1]), other);
  }

  default DistributedTensor maximum(Tensor other) {
    return maximum(local(other));
  }

  default DistributedTensor maximum(long other) {
    return map(x -> x.maximum(other));
  }

  default DistributedTensor maximum(double other) {
    return map(x -> x.maximum(other));
  }

  default DistributedTensor minimum(DistributedTensor other) {
    return zip("minimum", x -> x[0].minimum(x[1]), other);
  }

  default DistributedTensor minimum(Tensor other) {
    return minimum(local(other));
  }

  default DistributedTensor minimum(long other) {
    return map(x -> x.minimum(other));
  }

  default DistributedTensor minimum(double other) {
    return map(x -> x.minimum(other));
  }

  default DistributedTensor clamp(DistributedTensor min, DistributedTensor max) {
    return zip("clamp", x -> x[0].clamp(x[1], x[2]), min, max);
  }

  default DistributedTensor clamp(Tensor min, Tensor max) {
    return clamp(local(min), local(max));
  }

  default DistributedTensor clamp(long min, long max) {
    return map(x -> x.clamp(min, max));
  }

  default DistributedTensor clamp(double min, double max) {
    return map(x -> x.clamp(min, max));
  }

  default DistributedTensor clampMin(DistributedTensor min) {
    return zip("clampMin", x -> x[0].clampMin(x[1]), min);
  }

  default DistributedTensor clampMin(Tensor min) {
    return clampMin(local(min));
  }

  default DistributedTensor clampMin(long min) {
    return map(x -> x.clampMin(min));
  }

  default DistributedTensor clampMin(double min) {
    return map(x -> x.clampMin(min));
  }

  default DistributedTensor clampMax(DistributedTensor max) {
    return zip("clampMax", x -> x[0].clampMax(x[1]), max);
  }

  default DistributedTensor clampMax(Tensor max) {
    return clampMax(local(max));
  }

  default DistributedTensor clampMax(long max) {
    return map(x -> x.clampMax(max));
  }

  default DistributedTensor clampMax(double max) {
    return map(x -> x.clampMax(max));
  }

  default DistributedTensor where(DistributedTensor condition, DistributedTensor other) {
    return zip("where", x -> x[0].where(x[1], x[2]), condition, other);
  }

  default DistributedTensor where(DistributedTensor condition, Tensor other) {
    return where(condition, local(other));
  }

  default DistributedTensor where(DistributedTensor condition, double other) {
    return zip("where", x -> x[0].where(x[1], other), condition);
  }

  default DistributedTensor where(Tensor condition, double other) {
    return where(local(condition), other);
  }

  default DistributedTensor where(DistributedTensor condition, long other) {
    return zip("where", x -> x[0].where(x[1], other), condition);
  }

  default DistributedTensor where(Tensor condition, long other) {
    return where(local(condition), other);
  }

  default DistributedTensor maskedFill(DistributedTensor mask, double value) {
    return zip("maskedFill", x -> x[0].maskedFill(x[1], value), mask);
  }

  default DistributedTensor maskedFill(Tensor mask, double value) {
    return maskedFill(local(mask), value);
  }

  default DistributedTensor maskedFill(DistributedTensor mask, long value) {
    return zip("maskedFill", x -> x[0].maskedFill(x[1], value), mask);
  }

  default DistributedTensor maskedFill(Tensor mask, long value) {
    return maskedFill(local(mask), value);
  }
}
