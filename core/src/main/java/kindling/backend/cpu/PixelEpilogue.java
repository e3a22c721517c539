package kindling.backend.cpu;

import kindling.backend.Epilogue;
import kindling.backend.Unary;
import org.jspecify.annotations.Nullable;

/** Applies an {@link Epilogue} to a convolution's outputs, in place. */
final class PixelEpilogue implements PixelConvolution.Finisher, AutoCloseable {
  private final Pixels maps;
  private final ChannelRuns runs;

  /** The norm's center, scale and shift for a run. */
  private final float @Nullable [][] norm;

  private final @Nullable Pixels residual;
  private final boolean relu;

  PixelEpilogue(Epilogue epilogue, Pixels maps) {
    this.maps = maps;
    runs = ChannelRuns.of(maps.channels, maps.count * maps.area() * maps.channels);
    Epilogue.Norm given = epilogue.norm();
    norm =
        given == null
            ? null
            : new float[][] {
              runs.repeated(given.center()),
              runs.repeated(given.scale()),
              runs.repeated(given.shift())
            };
    residual = epilogue.residual() == null ? null : Pixels.reading(epilogue.residual());
    relu = epilogue.relu();
  }

  @Override
  public void finish(int firstPixel, int pixels) {
    float[] y = maps.values;
    for (int p = firstPixel * maps.channels, end = p + pixels * maps.channels, n; p < end; p += n) {
      n = Math.min(runs.length(), end - p);
      int at = maps.at + p;
      if (norm != null) {
        Domains.CHANNELS.normalize(y, at, norm[0], norm[1], norm[2], y, at, 0, n);
      }
      if (residual != null) {
        Pixels.add(residual.values, residual.at + p, y, at, n);
      }
      if (relu) {
        Domains.FLOAT.map(Unary.RELU, y, at, y, at, n);
      }
    }
  }

  @Override
  public void close() {
    if (residual != null) {
      residual.close();
    }
  }
}
