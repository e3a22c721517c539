package kindling.spark.ml.internal;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import kindling.DType;
import kindling.Device;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;

/** What the Python package asks of the JVM besides the public classes: weights as bytes. */
public final class PythonSide {
  private PythonSide() {}

  /** From little-endian doubles or floats. */
  public static Tensor tensor(byte[] bytes, boolean doubles, List<Number> shape) {
    long[] sizes = shape.stream().mapToLong(Number::longValue).toArray();
    Tensor tensor = RawBytes.allocate(doubles ? DType.F64 : DType.F32, sizes);
    RawBytes.get(ByteBuffer.wrap(bytes), tensor);
    return tensor;
  }

  /** Little-endian doubles for an F64 tensor, and otherwise floats. */
  public static byte[] bytes(Tensor tensor) {
    Tensor dense = tensor.to(Device.CPU).to(DType.promote(tensor.dtype(), DType.F32)).copy();
    ByteBuffer out = ByteBuffer.allocate(Math.toIntExact(dense.nbytes()));
    RawBytes.put(dense, 0, (int) dense.numel(), out);
    return out.array();
  }

  /** Py4J does not make an array of a list. */
  public static void freeze(Network network, List<String> names) {
    network.freeze(names.toArray(String[]::new));
  }

  /** The weights that {@link Network#saveWeights} writes. */
  public static Map<String, Tensor> stateDict(Network network) {
    return NetworkAccess.NETWORKS.stateDict(network);
  }
}
