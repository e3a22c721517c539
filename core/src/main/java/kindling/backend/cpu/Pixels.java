package kindling.backend.cpu;

import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.Strided;
import kindling.backend.cpu.gemm.Matrix;
import org.jspecify.annotations.Nullable;

/**
 * F32 images {@code [batch, channels, height, width]} as rows of pixels, each with its channels
 * side by side. Images that lie in another order are copied, on opening or on closing.
 */
final class Pixels implements AutoCloseable {
  final float[] values;
  final int at;
  final int count;
  final int channels;
  final int height;
  final int width;
  private final Strided images;
  private final @Nullable Dense<float[]> copy;
  private final boolean written;

  private Pixels(Strided images, boolean written) {
    this.images = images;
    this.written = written;
    count = (int) images.size(0);
    channels = (int) images.size(1);
    height = (int) images.size(2);
    width = (int) images.size(3);
    copy = needsCopy(images) ? Dense.allocate(DType.F32, count, height, width, channels) : null;
    values = copy == null ? (float[]) CpuStorage.array(images) : copy.values;
    at = copy == null ? (int) images.layout().offset() : 0;
    if (copy != null && !written) {
      TransposedCopy.ofImages(images, copy.view.permute(0, 3, 1, 2));
    }
  }

  static boolean needsCopy(Strided images) {
    return !images.moveLast(1).layout().isContiguous();
  }

  static Pixels reading(Strided images) {
    return new Pixels(images, false);
  }

  static Pixels writing(Strided images) {
    return new Pixels(images, true);
  }

  int area() {
    return height * width;
  }

  int index(int image, int row, int column) {
    return at + ((image * height + row) * width + column) * channels;
  }

  /** A row for each pixel, which starts at one of its channels. */
  Matrix<float[]> matrix(int channel) {
    return new Matrix<>(values, at + channel, channels, 1);
  }

  /** Copies n channels of each of some pixels, which lie {@code step} and {@code stride} apart. */
  static void copy(
      float[] x, int from, int step, float[] out, int at, int stride, int count, int n) {
    boolean dense = step == n && stride == n;
    for (int i = 0; i < (dense ? 1 : count); i++) {
      System.arraycopy(x, from + i * step, out, at + i * stride, dense ? count * n : n);
    }
  }

  static void add(float[] x, int from, float[] out, int at, int n) {
    Domains.FLOAT.map(Binary.ADD, out, at, x, from, out, at, n);
  }

  @Override
  public void close() {
    if (copy != null) {
      if (written) {
        TransposedCopy.ofImages(copy.view.permute(0, 3, 1, 2), images);
      }
      copy.close();
    }
  }
}
