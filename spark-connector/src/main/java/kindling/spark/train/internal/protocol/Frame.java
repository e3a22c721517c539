package kindling.spark.train.internal.protocol;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import kindling.DType;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;
import kindling.tensor.internal.TensorMemory;

/**
 * A message as a transport sees it. It travels in one of two forms, and both have only primitive
 * arrays: Spark reads a message without our jar, and an executor exits on a class that it cannot
 * find.
 *
 * @param tag says which message it is; {@link MessageCodec} gives it and the fields their meaning
 */
// Frames are never compared or stored, and both ends run the same jar.
@SuppressWarnings({"ArrayRecordComponent", "EnumOrdinal"})
public record Frame(int tag, long[] fields, Payload payload) {
  private static final DType[] DTYPES = DType.values();

  /** The form within one JVM. The receiver gets the tensors' own arrays, so nothing is copied. */
  public Object[] toArrays() {
    List<Tensor> tensors = payload.tensors();
    Object[] arrays = new Object[2 + tensors.size()];
    LongBuffer header = LongBuffer.allocate(1 + 3 * tensors.size()).put(tag);
    for (int i = 0; i < tensors.size(); i++) {
      Tensor tensor = tensors.get(i);
      header.put(tensor.dtype().ordinal()).put(tensor.layout().offset()).put(tensor.numel());
      arrays[2 + i] = TensorMemory.array(tensor);
    }
    arrays[0] = header.array();
    arrays[1] = fields;
    return arrays;
  }

  public static Frame ofArrays(Object[] arrays) {
    LongBuffer header = LongBuffer.wrap((long[]) arrays[0]);
    int tag = (int) header.get();
    List<Tensor> tensors = new ArrayList<>();
    for (int i = 2; i < arrays.length; i++) {
      tensors.add(
          TensorMemory.wrap(DTYPES[(int) header.get()], arrays[i], header.get(), header.get()));
    }
    return new Frame(tag, (long[]) arrays[1], new Payload.Shared(tensors));
  }

  /** How many bytes {@link #write} writes. */
  public int size() {
    return Math.toIntExact(
        1L
            + Integer.BYTES
            + (long) Long.BYTES * fields.length
            + Integer.BYTES
            + (1L + Integer.BYTES) * payload.tensors().size()
            + payload.bytes());
  }

  /** The form on the network. */
  public void write(ByteBuffer out) {
    List<Tensor> tensors = payload.tensors();
    out.order(ByteOrder.LITTLE_ENDIAN).put((byte) tag).putInt(fields.length);
    Arrays.stream(fields).forEach(out::putLong);
    out.putInt(tensors.size());
    tensors.forEach(
        tensor -> out.put((byte) tensor.dtype().ordinal()).putInt((int) tensor.numel()));
    tensors.forEach(tensor -> RawBytes.put(tensor, 0, (int) tensor.numel(), out));
  }

  /** The payload goes on reading from the buffer, so the buffer must last as long as it does. */
  public static Frame read(ByteBuffer bytes) {
    ByteBuffer in = bytes.slice().order(ByteOrder.LITTLE_ENDIAN);
    int tag = in.get();
    long[] fields = new long[in.getInt()];
    Arrays.setAll(fields, i -> in.getLong());
    List<Payload.Encoded.Part> parts = new ArrayList<>();
    for (int left = in.getInt(); left > 0; left--) {
      parts.add(new Payload.Encoded.Part(DTYPES[in.get()], in.getInt()));
    }
    return new Frame(tag, fields, new Payload.Encoded(parts, in));
  }
}
