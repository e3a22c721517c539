package kindling.tensor.table;

import static kindling.backend.checks.Samples.relaid;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Device;
import kindling.KindlingException;
import kindling.backend.Backend;
import kindling.backend.ChannelsLast;
import kindling.backend.Scope;
import kindling.backend.Strided;
import kindling.tensor.Autograd;
import kindling.tensor.GradOptions;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;
import kindling.tensor.internal.TensorAccess;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.function.ThrowingConsumer;

/** What must hold for every operation, whatever PyTorch says. */
class OpPropertiesTest {
  private static Stream<DynamicTest> each(Predicate<Op> applies, ThrowingConsumer<Op> check) {
    return OpTable.working()
        .filter(op -> !op.inputs.isEmpty())
        .filter(applies)
        .map(
            op ->
                DynamicTest.dynamicTest(
                    op.toString(),
                    () -> {
                      try {
                        check.accept(op);
                      } catch (RuntimeException | AssertionError e) {
                        throw new AssertionError(op + ": " + e, e);
                      }
                    }));
  }

  private static List<Tensor> differentiable(List<Tensor> tensors) {
    return tensors.stream().filter(Tensor::requiresGrad).toList();
  }

  private static Tensor flat(List<Tensor> tensors) {
    return Tensor.cat(tensors.stream().map(x -> x.flatten().to(DType.F64)).toList(), 0);
  }

  @TestFactory
  Stream<DynamicTest> firstAndSecondDerivativesMatchFiniteDifferences() {
    return each(
        op -> op.smooth && !differentiable(op.apply(Variant.F64.inputs(op))).isEmpty(),
        op -> {
          List<Tensor> x = Variant.F64.inputs(op);
          if (differentiable(op.apply(x)).stream()
              .anyMatch(output -> output.dtype() != DType.F64)) {
            return;
          }
          assertSlopes(x, () -> flat(differentiable(op.apply(x))));
          // Squaring makes the upstream gradient depend on the inputs too.
          assertSlopes(
              x,
              () ->
                  flat(
                      Autograd.grad(
                          flat(differentiable(op.apply(x))).square().sum(),
                          differentiable(x),
                          GradOptions.defaults().createGraph(true))));
        });
  }

  /**
   * Compares the derivative along a random direction in each input, under a random upstream
   * gradient.
   */
  private static void assertSlopes(List<Tensor> x, Supplier<Tensor> function) {
    Rng rng = Rng.of(1);
    Tensor upstream = OpInput.DOUBLES.randn(rng, function.get().shape());
    for (Tensor input : differentiable(x)) {
      Tensor total = function.get().mul(upstream).sum();
      Tensor direction = OpInput.DOUBLES.randn(rng, input.shape());
      double slope =
          total.requiresGrad() ? Autograd.grad(total, input).mul(direction).sum().item() : 0;
      input.detach().addInPlace(direction.mul(1e-6));
      double above = function.get().mul(upstream).sum().item();
      input.detach().addInPlace(direction.mul(-2e-6));
      double below = function.get().mul(upstream).sum().item();
      input.detach().addInPlace(direction.mul(1e-6));
      assertEquals(
          (above - below) / 2e-6, slope, 1e-5 * (1 + Math.abs(slope)) + 1e-9 * Math.abs(above));
    }
  }

  @TestFactory
  Stream<DynamicTest> aViewGivesTheBitsOfItsDenseCopy() {
    return each(
        op -> !op.name.equals("view"),
        op -> {
          float[] expected = flat(op.withGradients(Variant.F32.inputs(op))).toFloatArray();
          for (UnaryOperator<Tensor> layout :
              List.<UnaryOperator<Tensor>>of(
                  x -> relaid(x, -2), x -> relaid(x, 1), OpPropertiesTest::channelsLast)) {
            assertArrayEquals(
                expected,
                flat(op.withGradients(Variant.F32.inputs(op).stream().map(layout).toList()))
                    .toFloatArray());
          }
        });
  }

  private static Tensor channelsLast(Tensor x) {
    Backend cpu = TensorAccess.TENSORS.data(x).backend();
    Strided place =
        ChannelsLast.allocate(cpu, x.dtype(), x.shape(), x.dim() >= 3 && x.dtype() == DType.F32);
    cpu.copy(TensorAccess.TENSORS.data(x), place);
    return TensorAccess.TENSORS.tensor(place).requireGrad(x.requiresGrad());
  }

  @TestFactory
  Stream<DynamicTest> inputsAreLeftAsTheyWere() {
    return each(
        op -> true,
        op -> {
          List<Tensor> x = Variant.F32.inputs(op);
          op.withGradients(x);
          assertArrayEquals(flat(Variant.F32.inputs(op)).toDoubleArray(), flat(x).toDoubleArray());
        });
  }

  @TestFactory
  Stream<DynamicTest> recycledMemoryChangesNoResult() {
    return each(
        op -> Digests.large(op, Variant.F32).isPresent(),
        op -> {
          double[] expected = flat(Digests.large(op, Variant.F32).orElseThrow()).toDoubleArray();
          try (Scope ignored = Scope.open()) {
            Digests.large(op, Variant.F32)
                .orElseThrow()
                .forEach(
                    result -> RawBytes.allocate(result.dtype(), result.shape()).fillInPlace(77));
          }
          try (Scope ignored = Scope.open()) {
            assertArrayEquals(
                expected, flat(Digests.large(op, Variant.F32).orElseThrow()).toDoubleArray());
          }
        });
  }

  @TestFactory
  Stream<DynamicTest> u32ComputesAsI64() {
    return each(
        op ->
            !op.unlike.containsKey(Variant.U8)
                && !op.unlike.containsKey(Variant.I64)
                && !op.name.endsWith("InPlace"),
        op -> {
          List<Tensor> x = Variant.U8.inputs(op);
          Function<DType, String> outcome =
              dtype -> {
                try {
                  return Arrays.toString(
                      flat(op.apply(
                              x.stream()
                                  .map(input -> input.dtype() == DType.U8 ? input.to(dtype) : input)
                                  .toList()))
                          .toDoubleArray());
                } catch (KindlingException e) {
                  return e.getClass().getName();
                }
              };
          assertEquals(outcome.apply(DType.I64), outcome.apply(DType.U32));
        });
  }

  @TestFactory
  Stream<DynamicTest> specialValuesGiveOneResultInTheVectorBodyAndTheTail() {
    return each(
        op -> op.pointwise,
        op -> {
          for (double special :
              new double[] {
                Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, 0, -0.0
              }) {
            List<List<Float>> seen = new ArrayList<>();
            for (long length : new long[] {1, 9, 17, 33}) {
              List<Tensor> x = new ArrayList<>();
              for (Tensor input : Variant.F32.inputs(op)) {
                double value = input.requiresGrad() && differentiable(x).isEmpty() ? special : 1;
                x.add(
                    Tensor.on(Device.CPU, input.dtype())
                        .full(new long[] {length}, value)
                        .requireGrad(input.requiresGrad()));
              }
              List<Tensor> results = new ArrayList<>(op.apply(x));
              if (results.get(0).requiresGrad()) {
                results.addAll(Autograd.grad(results.get(0).sum(), differentiable(x)));
              }
              LongStream.range(0, length)
                  .forEach(
                      i ->
                          seen.add(
                              results.stream()
                                  .map(result -> (float) result.select(0, i).item())
                                  .toList()));
            }
            assertEquals(Set.of(seen.get(0)), new HashSet<>(seen), "at " + special);
          }
        });
  }
}
