package kindling.backend.cpu.simd;

/**
 * The inner loops over images whose channels lie side by side, in scalar code. These loops define
 * the results: {@link VectorChannelLoops} gives the same bits.
 */
public class ChannelLoops {
  /** Adds {@code x * y} to the output, for {@code count} runs of n that lie their steps apart. */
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
    for (int run = 0; run < count && n > 0; run++, xAt += xStep, yAt += yStep, at += step) {
      for (int i = 0; i < n; i++) out[at + i] = Math.fma(x[xAt + i], y[yAt + i], out[at + i]);
    }
  }

  /** Adds {@code (x - xCenter) * (y - yCenter)} to the totals, from index {@code from} up to n. */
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
    for (int i = from; i < n; i++) {
      totals[i] = Math.fma(x[xAt + i] - xCenter[i], y[yAt + i] - yCenter[i], totals[i]);
    }
  }

  /** {@code (x - center) * scale + shift}, from index {@code from} up to n. */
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
    for (int i = from; i < n; i++) out[at + i] = (x[xAt + i] - center[i]) * scale[i] + shift[i];
  }

  /** Adds each of n values to the output if its place is this pixel, and otherwise adds zero. */
  public void addIfAt(
      float[] x, int xAt, int[] places, int placesAt, int pixel, float[] out, int at, int n) {
    for (int i = 0; i < n; i++) out[at + i] += places[placesAt + i] == pixel ? x[xAt + i] : 0;
  }

  /**
   * For each channel from {@code from} on, the largest value among some pixels, and that pixel's
   * number: the first of equal values, or the last NaN.
   */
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
    for (int c = from; c < channels; c++) {
      int place = pixels[0];
      float best = x[xAt + place * channels + c];
      for (int t = 1; t < count; t++) {
        float rival = x[xAt + pixels[t] * channels + c];
        if (rival > best || Float.isNaN(rival)) {
          best = rival;
          place = pixels[t];
        }
      }
      out[at + c] = best;
      places[at + c] = place;
    }
  }
}
