package kindling.backend.cpu;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class HalvesTest {
  @Test
  void everyHalfSurvivesARoundTrip() {
    for (int bits = 0; bits < 1 << 16; bits++) {
      float half = Halves.fromF16((short) bits);
      assertEquals(half, Halves.fromF16(Halves.toF16(half)));
      float brain = Halves.fromBf16((short) bits);
      assertEquals(brain, Halves.fromBf16(Halves.toBf16(brain)));
    }
  }

  @Test
  void tiesRoundToEvenAndOverflowIsInfinite() {
    assertEquals(0x3C00, Halves.toF16(1 + 0x1p-11f));
    assertEquals(0x3C02, Halves.toF16(1 + 0x3p-11f));
    assertEquals(0x7BFF, Halves.toF16(65519f));
    assertEquals(0x7C00, Halves.toF16(65520f));
    assertEquals(0, Halves.toF16(0x1p-25f));
    assertEquals(2, Halves.toF16(0x3p-25f));
    assertEquals(0x3F80, Halves.toBf16(1 + 0x1p-8f));
    assertEquals(0x3F82, Halves.toBf16(1 + 0x3p-8f));
  }
}
