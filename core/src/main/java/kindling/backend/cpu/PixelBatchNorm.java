package kindling.backend.cpu;

import static kindling.backend.cpu.Domains.CHANNELS;

import java.util.Arrays;
import java.util.function.IntToDoubleFunction;
import kindling.backend.BatchNormKernels;
import kindling.backend.ChannelsLast;
import kindling.backend.Strided;
import org.jspecify.annotations.Nullable;

/** Batch norm of channels-last images. */
final class PixelBatchNorm implements BatchNormKernels {
  @Override
  public boolean takes(Strided x) {
    return ChannelsLast.holds(x);
  }

  private static Strided asImages(Strided x) {
    return x.with(
        new long[] {x.size(0), x.size(1), 1, x.size(2)},
        new long[] {x.layout().stride(0), x.layout().stride(1), 0, x.layout().stride(2)},
        x.layout().offset());
  }

  private static float[] read(Strided perChannel) {
    try (Dense<float[]> dense = Dense.of(perChannel)) {
      return Arrays.copyOfRange(dense.values, dense.at, dense.at + (int) perChannel.count());
    }
  }

  private static void write(Strided perChannel, IntToDoubleFunction value) {
    try (Dense<float[]> out = Dense.of(perChannel)) {
      for (int c = 0; c < perChannel.count(); c++)
        out.values[out.at + c] = (float) value.applyAsDouble(c);
    }
  }

  private static float[] inverseStd(Moments moments, double epsilon) {
    float[] values = read(moments.variance());
    for (int c = 0; c < values.length; c++)
      values[c] = 1 / (float) Math.sqrt(values[c] + (float) epsilon);
    return values;
  }

  @Override
  public void moments(Strided images, Moments out, @Nullable Running running) {
    ChannelRuns runs = ChannelRuns.of((int) images.size(1), (int) images.count());
    double n = runs.pixels();
    try (Pixels x = Pixels.reading(asImages(images))) {
      double[] sums =
          runs.sums(1, (start, count, totals) -> runs.addValues(x, start, count, totals[0]))[0];
      float[] mean = runs.repeated(c -> sums[c] / n);
      double[] squares =
          runs.sums(
                  1,
                  (start, count, totals) ->
                      runs.addProducts(x, mean, x, mean, start, count, totals[0]))[0];
      write(out.mean(), c -> mean[c]);
      write(out.variance(), c -> squares[c] / n);
      if (running != null) {
        double part = running.momentum();
        float[] means = read(running.current().mean());
        float[] variances = read(running.current().variance());
        write(running.next().mean(), c -> means[c] * (1 - part) + mean[c] * part);
        write(
            running.next().variance(),
            c -> variances[c] * (1 - part) + squares[c] / (n - 1) * part);
      }
    }
  }

  @Override
  public void normalize(
      Strided images,
      Moments moments,
      double epsilon,
      Strided weight,
      Strided bias,
      Strided result) {
    ChannelRuns runs = ChannelRuns.of((int) images.size(1), (int) images.count());
    float[] inverse = inverseStd(moments, epsilon);
    float[] weights = read(weight);
    float[] center = runs.repeated(moments.mean());
    float[] scale = runs.repeated(c -> inverse[c] * weights[c]);
    float[] shift = runs.repeated(bias);
    try (Pixels x = Pixels.reading(asImages(images));
        Pixels out = Pixels.writing(asImages(result))) {
      runs.forEach(
          (start, end) ->
              CHANNELS.normalize(
                  x.values,
                  x.at + (int) start,
                  center,
                  scale,
                  shift,
                  out.values,
                  out.at + (int) start,
                  0,
                  (int) (end - start)));
    }
  }

  @Override
  public void gradients(
      Strided upstream,
      Strided images,
      Moments moments,
      double epsilon,
      Strided weight,
      Affine out,
      @Nullable Strided byInput) {
    ChannelRuns runs = ChannelRuns.of((int) images.size(1), (int) images.count());
    float[] inverse = inverseStd(moments, epsilon);
    float[] center = runs.repeated(moments.mean());
    float[] zeros = new float[runs.length()];
    try (Pixels x = Pixels.reading(asImages(images));
        Pixels grad = Pixels.reading(asImages(upstream))) {
      double[][] sums =
          runs.sums(
              2,
              (start, count, totals) -> {
                runs.addProducts(x, center, grad, zeros, start, count, totals[0]);
                runs.addValues(grad, start, count, totals[1]);
              });
      write(out.byWeight(), c -> sums[0][c] * inverse[c]);
      write(out.byBias(), c -> sums[1][c]);
      if (byInput == null) {
        return;
      }
      float[] weights = read(weight);
      float[] gain = runs.repeated(c -> inverse[c] * weights[c]);
      float[] slope =
          runs.repeated(c -> -sums[0][c] * inverse[c] * inverse[c] * gain[c] / runs.pixels());
      float[] level = runs.repeated(c -> -sums[1][c] * gain[c] / runs.pixels());
      try (Pixels to = Pixels.writing(asImages(byInput))) {
        runs.forEach(
            (start, end) -> {
              int p = (int) start;
              int n = (int) (end - start);
              CHANNELS.normalize(
                  x.values, x.at + p, center, slope, level, to.values, to.at + p, 0, n);
              CHANNELS.addProducts(
                  grad.values, grad.at + p, 0, gain, 0, 0, to.values, to.at + p, 0, 1, n);
            });
      }
    }
  }
}
