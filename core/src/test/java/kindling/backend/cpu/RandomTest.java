package kindling.backend.cpu;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import kindling.DType;
import kindling.Device;
import kindling.backend.cpu.threads.Threads;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.TensorFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RandomTest {
  @Test
  void philoxGivesItsAuthorsAnswers() {
    assertArrayEquals(
        new int[] {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}, new Philox(0, 0).words(0));
    assertArrayEquals(
        new int[] {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}, new Philox(-1, -1).words(-1));
  }

  @Test
  void normalValuesAreBoxMullerOfTheUniformOnes() {
    TensorFactory doubles = Tensor.on(Device.CPU, DType.F64);
    double[] uniform = doubles.rand(Rng.of(3), 2000).toDoubleArray();
    double[] normal = doubles.randn(Rng.of(3), 2000).toDoubleArray();
    for (int i = 0; i < uniform.length; i += 2) {
      double radius = Math.sqrt(-2 * Math.log(1 - uniform[i]));
      double angle = 2 * Math.PI * (uniform[i + 1] - 0.5);
      assertEquals(radius * Math.cos(angle), normal[i], 1e-13);
      assertEquals(radius * Math.sin(angle), normal[i + 1], 1e-13);
    }
  }

  @ParameterizedTest
  @EnumSource(
      value = DType.class,
      names = {"F16", "BF16", "F32", "F64"})
  void uniformValuesStayBelowOne(DType dtype) {
    Tensor x = Tensor.on(Device.CPU, dtype).rand(Rng.of(1), 100_000);
    assertTrue(x.amax().item() < 1);
    assertEquals(0.5, x.to(DType.F64).mean().item(), 0.01);
  }

  @Test
  void aValueDependsOnItsPositionAloneAndEachDrawIsNew() {
    Rng rng = Rng.of(5);
    Tensor many = Threads.limitedTo(3, () -> Tensor.randn(rng, 50_001));
    assertArrayEquals(
        Threads.limitedTo(1, () -> Tensor.randn(Rng.of(5), 30_000)).toFloatArray(),
        many.narrow(0, 0, 30_000).toFloatArray());
    assertNotEquals(many.select(0, 0).item(), Tensor.randn(rng, 1).item());
  }
}
