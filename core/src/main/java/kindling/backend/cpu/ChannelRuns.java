package kindling.backend.cpu;

import static kindling.backend.cpu.Domains.CHANNELS;
import static kindling.backend.cpu.Domains.FLOAT;

import java.util.Arrays;
import java.util.function.IntToDoubleFunction;
import kindling.backend.Reduce;
import kindling.backend.Strided;
import kindling.backend.cpu.threads.Threads;

/**
 * How channels-last images divide into <i>runs</i> of several pixels. The loops take a run at a
 * time, with each channel's coefficients repeated to its length, so that few channels still fill
 * the vectors.
 */
record ChannelRuns(int channels, int length, int elements) {
  private static final int SHORTEST_RUN = 512;

  /** So many runs are added in f32, and those sums in f64. */
  private static final int SUMMED_RUNS = 32;

  /** A sum has at most this many parts, each made by one thread. */
  private static final int MOST_PARTS = 8;

  /** Adds some elements to totals of a run's length. */
  interface Terms {
    void add(int start, int count, float[][] totals);
  }

  static ChannelRuns of(int channels, int elements) {
    int pixels = (SHORTEST_RUN - 1) / channels + 1;
    while (pixels * channels % 16 != 0 && pixels * channels < 2 * SHORTEST_RUN) {
      pixels++;
    }
    return new ChannelRuns(channels, pixels * channels, elements);
  }

  int pixels() {
    return elements / channels;
  }

  float[] repeated(Strided perChannel) {
    try (Dense<float[]> dense = Dense.of(perChannel)) {
      return repeated(c -> dense.values[dense.at + c]);
    }
  }

  float[] repeated(IntToDoubleFunction ofChannel) {
    float[] run = new float[length];
    for (int c = 0; c < channels; c++) run[c] = (float) ofChannel.applyAsDouble(c);
    Pixels.copy(run, 0, 0, run, channels, channels, length / channels - 1, channels);
    return run;
  }

  void forEach(Threads.Range run) {
    Threads.forRanges(
        elements,
        length * ReduceKernels.rowGrain(length),
        (start, end) -> {
          for (long p = start; p < end; p += length) run.run(p, Math.min(end, p + length));
        });
  }

  /** Each channel's total, for each of several kinds of term. */
  double[][] sums(int kinds, Terms terms) {
    long block = (long) length * SUMMED_RUNS;
    long blocks = (elements - 1) / block + 1;
    int parts = (int) Math.min(MOST_PARTS, (blocks + 3) / 4);
    double[][][] sums = new double[parts][kinds][channels];
    Threads.forEach(
        parts,
        part -> {
          float[][] totals = new float[kinds][length];
          for (long b = blocks * part / parts; b < blocks * (part + 1) / parts; b++) {
            terms.add((int) (b * block), (int) Math.min(block, elements - b * block), totals);
            for (int kind = 0; kind < kinds; kind++) drain(totals[kind], sums[part][kind]);
          }
        });
    for (int part = 1; part < parts; part++) {
      for (int kind = 0; kind < kinds; kind++) {
        for (int c = 0; c < channels; c++) sums[0][kind][c] += sums[part][kind][c];
      }
    }
    return sums[0];
  }

  private void drain(float[] totals, double[] sums) {
    FLOAT.joinRows(
        Reduce.SUM, totals, channels, channels, length / channels - 1, totals, 0, channels);
    for (int c = 0; c < channels; c++) sums[c] += totals[c];
    Arrays.fill(totals, 0);
  }

  void addValues(Pixels x, int start, int count, float[] totals) {
    int whole = count / length;
    FLOAT.joinRows(Reduce.SUM, x.values, x.at + start, length, whole, totals, 0, length);
    Pixels.add(x.values, x.at + start + whole * length, totals, 0, count % length);
  }

  void addProducts(
      Pixels x, float[] xCenter, Pixels y, float[] yCenter, int start, int count, float[] totals) {
    for (int done = 0, n; done < count; done += n) {
      n = Math.min(length, count - done);
      CHANNELS.addCentredProducts(
          x.values,
          x.at + start + done,
          xCenter,
          y.values,
          y.at + start + done,
          yCenter,
          totals,
          0,
          n);
    }
  }
}
