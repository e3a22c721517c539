package kindling.spark.tensor.internal.files;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.FormatException;
import kindling.KindlingException;
import kindling.io.internal.ElementFormat;
import kindling.io.internal.NpyHeader;
import kindling.io.internal.NpyReader;
import kindling.io.internal.Source;
import kindling.spark.io.internal.SparkPath;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.tensor.Tensor;
import org.apache.hadoop.fs.Seekable;

/** The array in an npy file, of which each task reads its own boxes. */
public final class NpyArray implements Serializable {
  private static final long serialVersionUID = 1;

  private final ElementFormat format;
  private final boolean fortranOrder;
  private final long[] shape;
  private final long dataOffset;
  private final long fileLength;

  private NpyArray(NpyHeader header, long dataOffset, long fileLength) {
    this.format = header.format();
    this.fortranOrder = header.fortranOrder();
    this.shape = header.layout().shape();
    this.dataOffset = dataOffset;
    this.fileLength = fileLength;
  }

  /** Reads the header, and checks it against the file's length. */
  public static NpyArray open(SparkPath file) {
    try (Source source =
        file.location().open().orElseThrow(() -> new KindlingException(file + ": no such file"))) {
      NpyReader reader = new NpyReader(source, file.toString());
      NpyHeader header = reader.header();
      reader.requireWhole(header);
      return new NpyArray(header, reader.dataOffset(), source.length());
    } catch (IOException e) {
      throw new KindlingException("cannot read " + file + ": " + e, e);
    }
  }

  public DType dtype() {
    return format.type().dtype;
  }

  /** With no block shape, each block is one range of the file. */
  public Grid grid(long[] blockShape) {
    return blockShape.length > 0
        ? Grid.of("loadNpy", shape, blockShape)
        : new Grid(shape, inFileOrder(Grid.ofRows(inFileOrder(shape), dtype()).blockShape()));
  }

  public Tensor read(SparkPath file, long[] origin, long[] sizes) {
    try (Source source = file.location().open().orElse(null)) {
      if (source == null) {
        throw new KindlingException(
            file + ": an executor finds no such file; keep it where all executors can read it");
      }
      if (source.length() != fileLength) {
        throw new FormatException(
            file
                + ": had "
                + fileLength
                + " bytes when it was opened, and now has "
                + source.length()
                + "; load it again");
      }
      InputStream in = skippingBySeeks(source.stream());
      in.skipNBytes(dataOffset);
      Tensor box =
          new BoxReader(in, format, inFileOrder(shape))
              .read(inFileOrder(origin), inFileOrder(sizes));
      return box.permute(axesInFileOrder().toArray()).contiguous();
    } catch (IOException e) {
      throw new KindlingException("cannot read " + file + ": " + e, e);
    }
  }

  /** An array in Fortran order is a row-major one with its axes reversed. */
  private IntStream axesInFileOrder() {
    return IntStream.range(0, shape.length).map(i -> fortranOrder ? shape.length - 1 - i : i);
  }

  private long[] inFileOrder(long[] values) {
    return axesInFileOrder().mapToLong(axis -> values[axis]).toArray();
  }

  /** Some of Hadoop's streams skip bytes by reading them. */
  private static InputStream skippingBySeeks(InputStream stream) {
    if (!(stream instanceof Seekable seekable)) {
      return stream;
    }
    return new FilterInputStream(stream) {
      @Override
      public long skip(long count) throws IOException {
        seekable.seek(seekable.getPos() + count);
        return count;
      }
    };
  }
}
