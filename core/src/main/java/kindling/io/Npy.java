package kindling.io;

import java.io.IOException;
import java.nio.file.Path;
import kindling.FormatException;
import kindling.KindlingException;
import kindling.io.internal.Location;
import kindling.io.internal.NpyHeader;
import kindling.io.internal.NpyReader;
import kindling.io.internal.Source;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;

/**
 * One tensor in NumPy's {@code .npy} format. A file given as a {@code String} is a local path or a
 * URI; schemes other than {@code file} need the Spark connector.
 */
public final class Npy {
  private Npy() {}

  /**
   * The file's array, on the CPU. NumPy's int8, int16 and uint16 become I32, and an array in
   * Fortran order becomes a view with column-major strides.
   *
   * @throws FormatException if the file is cut, inconsistent or too large, or if no dtype holds its
   *     values
   */
  public static Tensor read(Path file) {
    return read(Location.of(file));
  }

  /** Like {@link #read(Path)}, from a path or URI. */
  public static Tensor read(String file) {
    return read(Location.of(file));
  }

  private static Tensor read(Location file) {
    try (Source source =
        file.open().orElseThrow(() -> new KindlingException(file + ": no such file"))) {
      return new NpyReader(source, file.toString()).tensor();
    } catch (IOException e) {
      throw new KindlingException("cannot read " + file + ": " + e, e);
    }
  }

  /**
   * Writes a tensor, which may be any view. Missing folders are made, and an existing file is
   * replaced as a whole or not at all.
   *
   * @throws FormatException for BF16, which NumPy does not have
   */
  public static void write(Path file, Tensor tensor) {
    write(Location.of(file), tensor);
  }

  /** Like {@link #write(Path, Tensor)}, to a path or URI. */
  public static void write(String file, Tensor tensor) {
    write(Location.of(file), tensor);
  }

  private static void write(Location file, Tensor tensor) {
    byte[] header = NpyHeader.encode(tensor.dtype(), tensor.shape(), file.toString());
    try {
      file.replace(
          out -> {
            out.write(header);
            RawBytes.write(tensor, out);
          });
    } catch (IOException e) {
      throw new KindlingException("cannot write " + file + ": " + e, e);
    }
  }
}
