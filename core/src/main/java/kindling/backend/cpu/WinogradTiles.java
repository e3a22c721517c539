package kindling.backend.cpu;

import static kindling.backend.cpu.Domains.FLOAT;
import static kindling.backend.cpu.Domains.WINOGRAD;

import java.util.Arrays;
import kindling.DType;
import kindling.backend.cpu.gemm.Gemm;
import kindling.backend.cpu.gemm.Matrix;
import org.jspecify.annotations.Nullable;

/**
 * Some channels of a block of 6 × 6 tiles, in Winograd's transformed form: for each of a tile's 36
 * <i>points</i>, a matrix with a row for each tile. A block consists of <i>bands</i>, which are
 * rows of tiles and are counted through the whole batch. For one thread.
 */
final class WinogradTiles implements AutoCloseable {
  /** A tile gives this many outputs along each axis. */
  static final int SIDE = 4;

  static final int POINTS = 36;

  /** Keeps matrices and lines whose size is a power of two out of one another's cache sets. */
  static final int GAP = 16;

  /** How the outputs of an image are covered. */
  record Grid(int down, int across) {
    static Grid over(Pixels outputs) {
      return new Grid(Gemm.ceilDiv(outputs.height, SIDE), Gemm.ceilDiv(outputs.width, SIDE));
    }
  }

  private final Pixels pixels;
  private final int firstChannel;
  private final int channels;
  private final Grid grid;
  private final Dense<float[]> points;
  private final int pointStride;

  /** Six lines of a band's pixels, which are transformed down their columns. */
  private final Dense<float[]> lines;

  private final int lineStride;

  WinogradTiles(Pixels pixels, int firstChannel, int channels, Grid grid, int bands) {
    this.pixels = pixels;
    this.firstChannel = firstChannel;
    this.channels = channels;
    this.grid = grid;
    pointStride = bands * grid.across * channels + GAP;
    lineStride = (SIDE * grid.across + 2) * channels + GAP;
    points = Dense.allocate(DType.F32, POINTS, pointStride);
    lines = Dense.allocate(DType.F32, 6, lineStride);
  }

  Matrix<float[]> point(int point) {
    return new Matrix<>(points.values, point * pointStride, channels, 1);
  }

  /** Takes a convolution's inputs, which have this much padding above and to the left. */
  void readInputs(int firstBand, int bands, int top, int left) {
    int length = SIDE * grid.across + 2;
    for (int band = 0; band < bands; band++) {
      readLines(firstBand + band, 6, length, top, left);
      WINOGRAD.inputs(lines.values, 0, lineStride, lines.values, 0, lineStride, length * channels);
      for (int i = 0; i < 6; i++) {
        for (int tile = 0; tile < grid.across; tile++) {
          WINOGRAD.inputs(
              lines.values,
              inLines(i, tile),
              channels,
              points.values,
              inPoints(i, band, tile),
              pointStride,
              channels);
        }
      }
    }
  }

  /** Takes the gradients by a convolution's outputs. */
  void readGradients(int firstBand, int bands) {
    int length = SIDE * grid.across;
    for (int band = 0; band < bands; band++) {
      readLines(firstBand + band, SIDE, length, 0, 0);
      WINOGRAD.gradients(
          lines.values, 0, lineStride, lines.values, 0, lineStride, length * channels);
      for (int i = 0; i < 6; i++) {
        for (int tile = 0; tile < grid.across; tile++) {
          WINOGRAD.gradients(
              lines.values,
              inLines(i, tile),
              channels,
              points.values,
              inPoints(i, band, tile),
              pointStride,
              channels);
        }
      }
    }
  }

  /**
   * Turns the products into outputs, and notes each image that has one that is not finite.
   *
   * @param bias for each pixel of a line
   */
  void writeOutputs(int firstBand, int bands, float @Nullable [] bias, boolean[] spoiled) {
    int n = pixels.width * channels;
    for (int band = 0; band < bands; band++) {
      for (int i = 0; i < 6; i++) {
        for (int tile = 0; tile < grid.across; tile++) {
          WINOGRAD.outputs(
              points.values,
              inPoints(i, band, tile),
              pointStride,
              lines.values,
              inLines(i, tile),
              channels,
              channels);
        }
      }
      WINOGRAD.outputs(lines.values, 0, lineStride, lines.values, 0, lineStride, n);
      int image = (firstBand + band) / grid.down;
      int top = (firstBand + band) % grid.down * SIDE;
      for (int i = 0; i < Math.min(SIDE, pixels.height - top); i++) {
        if (bias != null) {
          Pixels.add(bias, 0, lines.values, i * lineStride, n);
        }
        if (!Float.isFinite(FLOAT.sum(lines.values, i * lineStride, n))) {
          spoiled[image] = true;
        }
        int at = pixels.index(image, top + i, 0) + firstChannel;
        Pixels.copy(
            lines.values,
            i * lineStride,
            channels,
            pixels.values,
            at,
            pixels.channels,
            pixels.width,
            channels);
      }
    }
  }

  private int inLines(int line, int tile) {
    return line * lineStride + tile * SIDE * channels;
  }

  private int inPoints(int line, int band, int tile) {
    return 6 * line * pointStride + (band * grid.across + tile) * channels;
  }

  private void readLines(int band, int count, int length, int top, int left) {
    int inside = Math.min(pixels.width, length - left);
    for (int i = 0; i < count; i++) {
      int row = band % grid.down * SIDE - top + i;
      int at = i * lineStride;
      if (row < 0 || row >= pixels.height) {
        Arrays.fill(lines.values, at, at + length * channels, 0);
        continue;
      }
      int from = pixels.index(band / grid.down, row, 0) + firstChannel;
      Arrays.fill(lines.values, at, at + left * channels, 0);
      Pixels.copy(
          pixels.values,
          from,
          pixels.channels,
          lines.values,
          at + left * channels,
          channels,
          inside,
          channels);
      Arrays.fill(lines.values, at + (left + inside) * channels, at + length * channels, 0);
    }
  }

  @Override
  public void close() {
    points.close();
    lines.close();
  }
}
