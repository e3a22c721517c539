package kindling.io;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import kindling.FormatException;
import kindling.KindlingException;
import kindling.io.internal.Location;
import kindling.io.internal.SafetensorsReader;
import kindling.io.internal.SafetensorsWriter;
import kindling.io.internal.Source;
import kindling.tensor.Tensor;

/**
 * Named tensors in the safetensors format, which PyTorch and NumPy read and write too. A file given
 * as a {@code String} is a local path or a URI; schemes other than {@code file} need the Spark
 * connector.
 */
public final class Safetensors {
  private Safetensors() {}

  /**
   * The file's tensors, on the CPU and in the order of its header. The map cannot be changed.
   *
   * @throws FormatException if the file is cut, inconsistent or too large
   */
  public static Map<String, Tensor> read(Path file) {
    return read(Location.of(file));
  }

  /** Like {@link #read(Path)}, from a path or URI. */
  public static Map<String, Tensor> read(String file) {
    return read(Location.of(file));
  }

  private static Map<String, Tensor> read(Location file) {
    try (Source source =
        file.open().orElseThrow(() -> new KindlingException(file + ": no such file"))) {
      return new SafetensorsReader(source, file.toString()).tensors();
    } catch (IOException e) {
      throw new KindlingException("cannot read " + file + ": " + e, e);
    }
  }

  /**
   * Writes the tensors, which may be any views. Missing folders are made, and an existing file is
   * replaced as a whole or not at all.
   */
  public static void write(Path file, Map<String, Tensor> tensors) {
    write(Location.of(file), tensors);
  }

  /** Like {@link #write(Path, Map)}, to a path or URI. */
  public static void write(String file, Map<String, Tensor> tensors) {
    write(Location.of(file), tensors);
  }

  private static void write(Location file, Map<String, Tensor> tensors) {
    try {
      file.replace(new SafetensorsWriter(tensors, Map.of(), file.toString()));
    } catch (IOException e) {
      throw new KindlingException("cannot write " + file + ": " + e, e);
    }
  }
}
