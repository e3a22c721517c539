package kindling.backend.cpu.simd;

import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.NE;
import static jdk.incubator.vector.VectorOperators.XOR;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.VectorMask;
import jdk.incubator.vector.VectorSpecies;

/**
 * {@link ChannelLoops} over whole vectors, under the rules of {@link VectorLoops} and {@link
 * VectorFormulas}.
 */
public final class VectorChannelLoops extends ChannelLoops {
  private static final VectorSpecies<Float> F = FloatVector.SPECIES_PREFERRED;
  private static final VectorSpecies<Integer> I = F.withLanes(int.class);
  private static final Class<? extends FloatVector> EXACT = FloatVector.zero(F).getClass();

  private VectorChannelLoops() {}

  public static ChannelLoops create() {
    return new VectorChannelLoops();
  }

  @Override
  public void addProducts(
      float[] x,
      int xAt,
      int xStep,
      float[] y,
      int yAt,
      int yStep,
      float[] out,
      int at,
      int step,
      int count,
      int n) {
    int body = n & -F.length();
    productVectors(x, xAt, xStep, y, yAt, yStep, out, at, step, count, body);
    super.addProducts(
        x, xAt + body, xStep, y, yAt + body, yStep, out, at + body, step, count, n - body);
  }

  private static void productVectors(
      float[] x,
      int xAt,
      int xStep,
      float[] y,
      int yAt,
      int yStep,
      float[] out,
      int at,
      int step,
      int count,
      int n) {
    for (int run = 0; run < count; run++, xAt += xStep, yAt += yStep, at += step) {
      for (int i = 0; i < n; i += F.length()) {
        FloatVector.fromArray(F, x, xAt + i)
            .fma(FloatVector.fromArray(F, y, yAt + i), FloatVector.fromArray(F, out, at + i))
            .intoArray(out, at + i);
      }
    }
  }

  @Override
  public void addCentredProducts(
      float[] x,
      int xAt,
      float[] xCenter,
      float[] y,
      int yAt,
      float[] yCenter,
      float[] totals,
      int from,
      int n) {
    int end = from + ((n - from) & -F.length());
    centredVectors(x, xAt, xCenter, y, yAt, yCenter, totals, from, end);
    super.addCentredProducts(x, xAt, xCenter, y, yAt, yCenter, totals, end, n);
  }

  private static void centredVectors(
      float[] x,
      int xAt,
      float[] xCenter,
      float[] y,
      int yAt,
      float[] yCenter,
      float[] totals,
      int from,
      int n) {
    for (int i = from; i < n; i += F.length()) {
      FloatVector a =
          EXACT.cast(
              FloatVector.fromArray(F, x, xAt + i).sub(FloatVector.fromArray(F, xCenter, i)));
      FloatVector b =
          EXACT.cast(
              FloatVector.fromArray(F, y, yAt + i).sub(FloatVector.fromArray(F, yCenter, i)));
      EXACT.cast(a.fma(b, FloatVector.fromArray(F, totals, i))).intoArray(totals, i);
    }
  }

  @Override
  public void normalize(
      float[] x,
      int xAt,
      float[] center,
      float[] scale,
      float[] shift,
      float[] out,
      int at,
      int from,
      int n) {
    int end = from + ((n - from) & -F.length());
    normalizeVectors(x, xAt, center, scale, shift, out, at, from, end);
    super.normalize(x, xAt, center, scale, shift, out, at, end, n);
  }

  private static void normalizeVectors(
      float[] x,
      int xAt,
      float[] center,
      float[] scale,
      float[] shift,
      float[] out,
      int at,
      int from,
      int n) {
    for (int i = from; i < n; i += F.length()) {
      FloatVector v =
          EXACT.cast(FloatVector.fromArray(F, x, xAt + i).sub(FloatVector.fromArray(F, center, i)));
      v = EXACT.cast(v.mul(FloatVector.fromArray(F, scale, i)));
      EXACT.cast(v.add(FloatVector.fromArray(F, shift, i))).intoArray(out, at + i);
    }
  }

  @Override
  public void addIfAt(
      float[] x, int xAt, int[] places, int placesAt, int pixel, float[] out, int at, int n) {
    int body = n & -F.length();
    placedVectors(x, xAt, places, placesAt, pixel, out, at, body);
    super.addIfAt(x, xAt + body, places, placesAt + body, pixel, out, at + body, n - body);
  }

  private static void placedVectors(
      float[] x, int xAt, int[] places, int placesAt, int pixel, float[] out, int at, int n) {
    for (int i = 0; i < n; i += F.length()) {
      // All ones where the place is the pixel, since no place is negative.
      IntVector mask =
          IntVector.fromArray(I, places, placesAt + i)
              .lanewise(XOR, pixel)
              .sub(1)
              .lanewise(ASHR, 31);
      FloatVector own =
          EXACT.cast(
              FloatVector.fromArray(F, x, xAt + i)
                  .reinterpretAsInts()
                  .and(mask)
                  .reinterpretAsFloats());
      EXACT.cast(FloatVector.fromArray(F, out, at + i).add(own)).intoArray(out, at + i);
    }
  }

  @Override
  public void largest(
      float[] x,
      int xAt,
      int[] pixels,
      int count,
      float[] out,
      int[] places,
      int at,
      int from,
      int channels) {
    int n = (channels - from) & -F.length();
    firstVectors(x, xAt + pixels[0] * channels + from, pixels[0], out, places, at + from, n);
    for (int t = 1; t < count; t++) {
      largerVectors(x, xAt + pixels[t] * channels + from, pixels[t], out, places, at + from, n);
    }
    super.largest(x, xAt, pixels, count, out, places, at, from + n, channels);
  }

  private static void firstVectors(
      float[] x, int xAt, int pixel, float[] out, int[] places, int at, int n) {
    for (int i = 0; i < n; i += F.length()) {
      FloatVector.fromArray(F, x, xAt + i).intoArray(out, at + i);
      IntVector.broadcast(I, pixel).intoArray(places, at + i);
    }
  }

  private static void largerVectors(
      float[] x, int xAt, int pixel, float[] out, int[] places, int at, int n) {
    for (int i = 0; i < n; i += F.length()) {
      FloatVector rival = FloatVector.fromArray(F, x, xAt + i);
      FloatVector best = FloatVector.fromArray(F, out, at + i);
      VectorMask<Float> wins = rival.compare(GT, best).or(rival.compare(NE, rival));
      best.blend(rival, wins).intoArray(out, at + i);
      IntVector.fromArray(I, places, at + i)
          .reinterpretAsFloats()
          .blend(IntVector.broadcast(I, pixel).reinterpretAsFloats(), wins)
          .reinterpretAsInts()
          .intoArray(places, at + i);
    }
  }
}
