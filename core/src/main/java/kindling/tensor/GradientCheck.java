package kindling.tensor;

import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.KindlingException;

/** Compares every entry of a function's Jacobian with a central difference. */
final class GradientCheck {
  /** Not one, which would pass a gradient that ignores it. */
  private static final double UPSTREAM = -2;

  private GradientCheck() {}

  static void run(
      Function<List<Tensor>, Tensor> function,
      List<Tensor> arguments,
      double step,
      double tolerance) {
    if (!(step > 0 && tolerance >= 0)) {
      throw new KindlingException(
          "gradcheck: needs a step above zero and a tolerance of at least zero, not "
              + step
              + " and "
              + tolerance);
    }
    // Copies, so that the caller's tensors keep their values and their gradients.
    List<Tensor> inputs =
        arguments.stream()
            .map(x -> x.detach().copy().requireGrad(x.dtype().isFloatingPoint()))
            .toList();
    if (inputs.stream().noneMatch(Tensor::requiresGrad)) {
      throw new KindlingException("gradcheck: there is no floating-point input to check");
    }
    for (Tensor input : inputs) {
      if (input.requiresGrad() && input.dtype() != DType.F64) {
        throw Promotion.error(
            "gradcheck", input, "differences need F64; convert it with to(DType.F64)");
      }
    }
    for (int which = 0; which < inputs.size(); which++) {
      Tensor input = inputs.get(which);
      if (input.requiresGrad()) {
        // Afresh for each input: the differences write to tensors that the last graph saved.
        Tensor output = function.apply(inputs).flatten();
        double[][] jacobian =
            LongStream.range(0, output.numel())
                .mapToObj(i -> row(output, i, input))
                .toArray(double[][]::new);
        for (int j = 0; j < input.numel(); j++) {
          double[] slopes =
              differences(
                  () -> function.apply(inputs), input.detach().flatten().select(0, j), step);
          for (int i = 0; i < slopes.length; i++) {
            if (!(Math.abs(jacobian[i][j] - slopes[i]) <= tolerance * (1 + Math.abs(slopes[i])))) {
              throw new KindlingException(
                  "gradcheck: output element "
                      + i
                      + " by element "
                      + j
                      + " of input "
                      + which
                      + " "
                      + Shapes.text(input)
                      + ": the gradient is "
                      + jacobian[i][j]
                      + ", and finite differences give "
                      + slopes[i]);
            }
          }
        }
      }
    }
  }

  private static double[] row(Tensor output, long i, Tensor input) {
    if (!output.requiresGrad()) {
      return new double[(int) input.numel()];
    }
    return Autograd.grad(
            output.select(0, i).mul(UPSTREAM),
            List.of(input),
            GradOptions.defaults().retainGraph(true))
        .get(0)
        .div(UPSTREAM)
        .toDoubleArray();
  }

  private static double[] differences(Supplier<Tensor> function, Tensor element, double step) {
    double value = element.item();
    element.fillInPlace(value + step);
    double[] slopes = function.get().toDoubleArray();
    element.fillInPlace(value - step);
    double[] below = function.get().toDoubleArray();
    element.fillInPlace(value);
    Arrays.setAll(slopes, i -> (slopes[i] - below[i]) / (2 * step));
    return slopes;
  }
}
