package kindling.tensor.internal;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import kindling.DType;
import kindling.FormatException;
import kindling.tensor.Tensor;

/**
 * A tensor under Kryo and Java serialization alike: a version byte, the dtype's name, the rank, the
 * sizes and the raw bytes. It arrives on the CPU, with no gradient history.
 */
public final class WireFormat {
  private static final int VERSION = 1;

  private WireFormat() {}

  public static void write(Tensor tensor, OutputStream stream) throws IOException {
    DataOutputStream out = new DataOutputStream(stream);
    out.writeByte(VERSION);
    out.writeUTF(tensor.dtype().name());
    out.writeByte(tensor.dim());
    for (long size : tensor.shape()) {
      out.writeLong(size);
    }
    RawBytes.write(tensor, stream);
  }

  public static Tensor read(InputStream stream) throws IOException {
    DataInputStream in = new DataInputStream(stream);
    int version = in.readUnsignedByte();
    if (version != VERSION) {
      throw new FormatException(
          "a serialized tensor has version "
              + version
              + ", and this Kindling reads "
              + VERSION
              + "; use the same jar on the driver and the executors");
    }
    DType dtype = DType.valueOf(in.readUTF());
    long[] shape = new long[in.readUnsignedByte()];
    for (int axis = 0; axis < shape.length; axis++) {
      shape[axis] = in.readLong();
    }
    // Spark may deserialize a cached or broadcast tensor in the middle of somebody's step.
    return RawBytes.read(stream, dtype, shape).keep();
  }
}
