package kindling.spark.tensor.internal.files;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import kindling.Layout;
import kindling.io.internal.ElementFormat;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;

/**
 * Reads a box of elements from a stream that holds a row-major array, and skips the others. A
 * stream that ends too soon gives an {@link EOFException}.
 */
final class BoxReader {
  private final InputStream in;
  private final ElementFormat format;
  private final Layout array;

  /** The number of elements that were read or skipped. */
  private long position;

  BoxReader(InputStream in, ElementFormat format, long[] shape) {
    this.in = new BufferedInputStream(in);
    this.format = format;
    this.array = Layout.of(shape);
  }

  /** A box that is not empty. */
  Tensor read(long[] origin, long[] shape) throws IOException {
    // A run of consecutive elements spans the last axis that the box cuts, and all later ones.
    int outer = shape.length;
    long run = 1;
    for (boolean whole = true; whole && outer > 0; ) {
      outer--;
      run *= shape[outer];
      whole = shape[outer] == array.size(outer);
    }
    long[] strides = array.strides();
    Tensor box = RawBytes.allocate(format.type().dtype, shape);
    for (long done = 0, count = box.numel(); done < count; done += run) {
      long start = outer < shape.length ? origin[outer] * strides[outer] : 0;
      long rest = done / run;
      for (int axis = outer - 1; axis >= 0; axis--) {
        start += (origin[axis] + rest % shape[axis]) * strides[axis];
        rest /= shape[axis];
      }
      skipTo(start);
      format.read(in, box, done, run);
      position += run;
    }
    return box;
  }

  /** Skips the rest of the array, and tells whether the stream ends exactly there. */
  boolean endsWithArray() throws IOException {
    long left = (array.count() - position) * format.type().bytes;
    if (left > 0) {
      // A file may let a reader skip past its end, so the last byte is read.
      in.skipNBytes(left - 1);
      if (in.read() < 0) {
        throw new EOFException();
      }
    }
    return in.read() < 0;
  }

  private void skipTo(long element) throws IOException {
    in.skipNBytes((element - position) * format.type().bytes);
    position = element;
  }
}
