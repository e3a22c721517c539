package kindling.benchmarks;

import java.io.DataInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.GZIPInputStream;
import kindling.DType;
import kindling.DataException;
import kindling.Device;
import kindling.FormatException;
import kindling.nn.Network;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.TensorFactory;

/** One split of Fashion-MNIST: a row of U8 pixels and a U8 label for each image. */
record FashionImages(Tensor pixels, Tensor labels) implements LabelledRows {
  private static final int SCORED_AT_ONCE = 500;
  private static final int UNSIGNED_BYTES = 0x0800;
  static final double WHITE = 255;

  static FashionImages read(Path folder, String split) {
    Tensor pixels = idx(folder.resolve(split + "-images-idx3-ubyte.gz"), 3).flatten(1);
    Tensor labels = idx(folder.resolve(split + "-labels-idx1-ubyte.gz"), 1);
    if (pixels.size(0) != labels.size(0)) {
      throw new DataException(
          folder
              + " has "
              + pixels.size(0)
              + " "
              + split
              + " images and "
              + labels.size(0)
              + " labels");
    }
    return new FashionImages(pixels, labels);
  }

  private static Tensor idx(Path file, int rank) {
    if (!Files.isRegularFile(file)) {
      throw new DataException(
          "found no " + file + "; install Debian's dataset-fashion-mnist, or give --data DIR");
    }
    try (DataInputStream in =
        new DataInputStream(new GZIPInputStream(Files.newInputStream(file), 1 << 16))) {
      if (in.readInt() != UNSIGNED_BYTES + rank) {
        throw new FormatException(file + " is not an IDX file of bytes in " + rank + " dimensions");
      }
      long[] shape = new long[rank];
      for (int axis = 0; axis < rank; axis++) {
        shape[axis] = in.readInt();
      }
      return Tensor.of(in.readAllBytes(), shape);
    } catch (IOException e) {
      throw new FormatException(file + " is not a whole gzip file: " + e, e);
    }
  }

  /** Noise with the shape of the real rows, for a machine that lacks them. */
  static FashionImages random(long rows) {
    Rng rng = Rng.of(0);
    TensorFactory bytes = Tensor.on(Device.CPU, DType.U8);
    return new FashionImages(
        bytes.randint(rng, 0, 256, rows, 784), bytes.randint(rng, 0, 10, rows));
  }

  FashionImages first(long rows) {
    return new FashionImages(pixels.slice(0, 0, rows), labels.slice(0, 0, rows));
  }

  /** The pixels as values from 0 to 1. */
  @Override
  public Tensor features() {
    return pixels.to(DType.F32).div(WHITE);
  }

  double accuracy(Network network) {
    Tensor predicted =
        Tensor.cat(features().split(SCORED_AT_ONCE).stream().map(network::predict).toList())
            .argmax(1);
    return predicted.eq(labels).to(DType.F64).mean().item();
  }
}
