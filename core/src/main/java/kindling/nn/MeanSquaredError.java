package kindling.nn;

import kindling.tensor.Tensor;

record MeanSquaredError() implements Loss {
  @Override
  public Tensor perExample(Tensor output, Tensor target) {
    Tensor actual = output.dim() > target.dim() ? Targets.withoutUnitAxis(output) : output;
    Tensor wanted = target.dim() > output.dim() ? Targets.withoutUnitAxis(target) : target;
    // Broadcasting [rows, 1] against [rows] would compare every row with every other.
    if (actual.dim() == 0 || !wanted.layout().hasShape(actual.shape())) {
      throw Targets.mismatch("mse", output, target, "they must have one shape");
    }
    return Targets.meanOfEachRow(actual.sub(wanted.to(output.dtype())).square());
  }
}
