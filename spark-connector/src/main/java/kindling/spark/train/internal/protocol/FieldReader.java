package kindling.spark.train.internal.protocol;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;

/** Reads a {@link Frame}'s fields in the order in which a {@link FieldWriter} took them. */
final class FieldReader {
  private final Frame frame;
  private int next;

  FieldReader(Frame frame) {
    this.frame = frame;
  }

  long number() {
    return frame.fields()[next++];
  }

  int integer() {
    return (int) number();
  }

  boolean flag() {
    return number() != 0;
  }

  double real() {
    return Double.longBitsToDouble(number());
  }

  String text() {
    return integers().stream().map(Character::toString).collect(Collectors.joining());
  }

  List<Double> reals() {
    List<Double> values = new ArrayList<>();
    for (int left = integer(); left > 0; left--) {
      values.add(real());
    }
    return values;
  }

  List<Integer> integers() {
    List<Integer> values = new ArrayList<>();
    for (int left = integer(); left > 0; left--) {
      values.add(integer());
    }
    return values;
  }

  List<Subtree> subtrees() {
    List<Subtree> subtrees = new ArrayList<>();
    for (int left = integer(); left > 0; left--) {
      subtrees.add(new Subtree(integer(), integer(), integer()));
    }
    return subtrees;
  }

  Payload payload() {
    return frame.payload();
  }

  double[] payloadAsDoubles() {
    return payload().tensors().get(0).toDoubleArray();
  }

  byte[] payloadAsBytes() {
    Tensor bytes = payload().tensors().get(0);
    ByteBuffer out = ByteBuffer.allocate((int) bytes.numel());
    RawBytes.put(bytes, 0, out.capacity(), out);
    return out.array();
  }
}
