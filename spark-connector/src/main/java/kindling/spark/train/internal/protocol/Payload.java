package kindling.spark.train.internal.protocol;

import java.nio.ByteBuffer;
import java.util.List;
import kindling.DType;
import kindling.tensor.MemoryScope;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;

/** The tensors of a message, which are dense and on the CPU. They arrive with one dimension. */
public sealed interface Payload {
  Payload NONE = new Shared(List.of());

  List<Tensor> tensors();

  /** Writes the tensors to flat ones of the same sizes. */
  void copyTo(List<Tensor> places);

  long bytes();

  /** The sender's own tensors, which a receiver in the same JVM must not change. */
  record Shared(List<Tensor> tensors) implements Payload {
    @Override
    public void copyTo(List<Tensor> places) {
      for (int i = 0; i < places.size(); i++) {
        places.get(i).copyInPlace(tensors.get(i));
      }
    }

    @Override
    public long bytes() {
      return tensors.stream().mapToLong(Tensor::nbytes).sum();
    }
  }

  /** Bytes from the network, which are decoded only when the receiver says where they go. */
  record Encoded(List<Part> parts, ByteBuffer elements) implements Payload {
    /** The elements of one tensor. */
    record Part(DType dtype, int count) {}

    /** New tensors from the pool, which belong to the caller. */
    @Override
    public List<Tensor> tensors() {
      // In a scope of its own, because the step's list of allocations would grow with every chunk.
      try (MemoryScope ignored = MemoryScope.open()) {
        List<Tensor> made =
            parts.stream()
                .map(part -> RawBytes.allocate(part.dtype(), part.count()).keep())
                .toList();
        copyTo(made);
        return made;
      }
    }

    @Override
    public void copyTo(List<Tensor> places) {
      ByteBuffer in = elements.duplicate();
      places.forEach(place -> RawBytes.get(in, place));
    }

    @Override
    public long bytes() {
      return elements.remaining();
    }
  }
}
