package kindling.backend.checks;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.function.Function;
import kindling.DType;
import kindling.Device;
import kindling.Layout;
import kindling.backend.Draw;
import kindling.backend.Scope;
import kindling.tensor.Tensor;

/**
 * A square of ones that ends in a three. On a real card it has over 2^31 elements, where a 32-bit
 * offset wraps, and which the CPU cannot hold.
 */
final class HugeChecks {
  /** The square in I64, in F32 and several times in U8. */
  static final long BYTES_NEEDED = 40L << 30;

  private final Agreement agreement;
  private final long side;
  private final long count;

  HugeChecks(Agreement agreement) {
    this.agreement = agreement;
    side = agreement.scale().pick(67, 46_343);
    count = side * side;
  }

  void run() {
    Device device = agreement.device();
    try (Scope ignored = Scope.open()) {
      Tensor x = Tensor.on(device, DType.U8).ones(side, side);
      x.flatten().select(0, count - 1).fillInPlace(3);
      Tensor index = Tensor.of(new long[] {count - 2, count - 1}).to(device);
      expect("fill", x, y -> y, 1, 3);
      expect("add", x, y -> y.add(y), 2, 6);
      expect("broadcast", x, y -> y.mul(y.select(0, side - 1)), 1, 9);
      expect("cast and neg", x, y -> y.to(DType.F16).neg(), -1, -3);
      expect("where", x, y -> y.where(y.gt(1), 7), 7, 3);
      expect("transpose", x, y -> y.t().contiguous(), 1, 3);
      expect("flip", x, y -> y.flip(0, 1).contiguous().select(0, 0).flip(0), 1, 3);
      expect("sum", x, Tensor::sum, count + 2);
      expect("sum of rows", x, y -> y.sum(1), side, side + 2);
      expect("sum of columns", x, y -> y.sum(0), side, side + 2);
      expect("argmax", x, Tensor::argmax, count - 1);
      expect("cumsum", x, y -> y.cumsum(1), side - 1, side + 2);
      expect("gather", x, y -> y.flatten().gather(0, index), 1, 3);
      expect("scatter", x, y -> y.flatten().scatter(0, index, 5), 5, 5);
      expect("nonzero", x, y -> y.gt(1).nonzero(), side - 1, side - 1);
      expect("softmax", x, y -> y.to(DType.F32).mul(100).softmax(1).round(), 0, 1);
    }
    Layout last = Layout.strided(new long[] {2}, new long[] {1}, count - 2);
    agreement.expect(
        "rand of " + count + " elements",
        uniform(Device.CPU, last),
        () -> uniform(device, Layout.of(count)).narrow(0, count - 2, 2));
  }

  private static Tensor uniform(Device device, Layout positions) {
    return TENSORS.random(device, DType.F32, new Draw(Draw.Distribution.UNIFORM, 1, 2, positions));
  }

  private void expect(String name, Tensor x, Function<Tensor, Tensor> work, long... ending) {
    agreement.expect(
        name + " of " + count + " elements",
        Tensor.of(ending),
        () -> work.apply(x).flatten().narrow(0, -ending.length, ending.length).to(DType.I64));
  }
}
