package kindling.backend.cpu;

/** Conversions between f32 and the two 16-bit formats, rounding to the nearest even value. */
final class Halves {
  private Halves() {}

  static float fromBf16(short bits) {
    return Float.intBitsToFloat(bits << 16);
  }

  static short toBf16(float value) {
    int bits = Float.floatToRawIntBits(value);
    return Float.isNaN(value) ? 0x7FC0 : (short) ((bits + 0x7FFF + ((bits >>> 16) & 1)) >>> 16);
  }

  static float fromF16(short bits) {
    int magnitude = bits & 0x7FFF;
    float value;
    if (magnitude >= 0x7C00) {
      value = magnitude == 0x7C00 ? Float.POSITIVE_INFINITY : Float.NaN;
    } else if (magnitude < 0x400) {
      value = magnitude * 0x1p-24f;
    } else {
      value = Float.intBitsToFloat((magnitude << 13) + ((127 - 15) << 23));
    }
    return bits < 0 ? -value : value;
  }

  static short toF16(float value) {
    if (Float.isNaN(value)) {
      return 0x7E00;
    }
    int sign = (Float.floatToRawIntBits(value) >>> 16) & 0x8000;
    float magnitude = Math.abs(value);
    if (magnitude >= 65520f) {
      return (short) (sign | 0x7C00);
    }
    if (magnitude < 0x1p-14f) {
      return (short) (sign | (int) Math.rint(magnitude * 0x1p24f));
    }
    int bits = Float.floatToRawIntBits(magnitude) - ((127 - 15) << 23);
    return (short) (sign | ((bits + 0xFFF + ((bits >>> 13) & 1)) >>> 13));
  }
}
