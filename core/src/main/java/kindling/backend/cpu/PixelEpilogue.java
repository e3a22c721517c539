package kindling.backend.cpu;

import kindling.backend.Epilogue;
import kindling.backend.Unary;
import org.jspecify.annotations.Nullable;

/** Applies an {@link Epilogue} to a convolution's outputs, in place. */
final class PixelEpilogue implements PixelConvolution.Finisher, AutoCloseable {
  private final Pixels maps;
  private final ChannelRuns runs;
  private final float[] center;
  private final float[] scale;
  private final float[] shift;
  private final @Nullable Pixels residual;
  private final boolean relu;

  PixelEpilogue(Epilogue epilogue, Pixels maps) {
    this.maps = maps;
    runs = ChannelRuns.of(maps.channels, maps.count * maps.area() * maps.channels);
    center = runs.repeated(epilogue.center());
    scale = runs.repeated(epilogue.scale());
    shift = runs.repeated(epilogue.shift());
    residual = epilogue.residual() == null ? null : Pixels.reading(epilogue.residual());
    relu = epilogue.relu();
  }

  @Override
  public void finish(int firstPixel, int pixels) {
    float[] y = maps.values;
    for (int p = firstPixel * maps.channels, end = p + pixels * maps.channels, n; p < end; p += n) {
      n = Math.min(runs.length(), end - p);
      int at = maps.at + p;
      Domains.CHANNELS.normalize(y, at, center, scale, shift, y, at, 0, n);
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
