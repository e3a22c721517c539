package kindling.tensor.table;

import java.util.Arrays;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.Device;
import kindling.Layout;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.TensorFactory;

/**
 * How a row's input is made. Data takes each dtype in turn and gets a gradient; masks and indices
 * do not. Variants change sizes: 3 becomes 0 for an empty input, and 5 becomes 67 for a large one.
 */
@SuppressWarnings("ArrayRecordComponent") // Inputs are never compared.
record OpInput(boolean isData, long[] shape, BiFunction<Rng, long[], Tensor> maker) {
  static final TensorFactory DOUBLES = Tensor.on(Device.CPU, DType.F64);

  static OpInput normal(long... shape) {
    return new OpInput(true, shape, DOUBLES::randn);
  }

  /** From 0.5 to 2.5. */
  static OpInput positive(long... shape) {
    return new OpInput(true, shape, (rng, sizes) -> DOUBLES.rand(rng, sizes).mul(2).add(0.5));
  }

  /** Data with chosen values, such as ties or zeros, repeated to fill the shape. */
  static OpInput values(double[] values, long... shape) {
    return new OpInput(true, shape, (rng, sizes) -> cycled(values, sizes));
  }

  static OpInput mask(long... shape) {
    return new OpInput(false, shape, (rng, sizes) -> DOUBLES.rand(rng, sizes).gt(0.5));
  }

  /** I64 values from zero up to the bound. */
  static OpInput index(long bound, long... shape) {
    return new OpInput(
        false, shape, (rng, sizes) -> DOUBLES.rand(rng, sizes).mul(bound).to(DType.I64));
  }

  /** Chosen I64 values, repeated to fill the shape. */
  static OpInput indices(long[] values, long... shape) {
    return new OpInput(
        false,
        shape,
        (rng, sizes) ->
            cycled(Arrays.stream(values).asDoubleStream().toArray(), sizes).to(DType.I64));
  }

  private static Tensor cycled(double[] values, long[] shape) {
    return Tensor.of(
        IntStream.range(0, (int) Layout.of(shape).count())
            .mapToDouble(i -> values[i % values.length])
            .toArray(),
        shape);
  }
}
