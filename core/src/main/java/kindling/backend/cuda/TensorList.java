package kindling.backend.cuda;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import kindling.DType;
import kindling.backend.Strided;
import org.jspecify.annotations.Nullable;

/** The contiguous tensors that one launch of a kernel takes: a {@code List} of foreach.cuh. */
final class TensorList {
  static final int ITEMS = 64;
  static final int OPERANDS = 5;

  /** The elements that a block takes, where the card's own memory sets the pace. */
  static final long CHUNK = 2048;

  /**
   * Operands of {@code count} 32-bit elements each, by their addresses, which are zero for none.
   */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Item(long count, long[] addresses, List<Lease> read, List<Lease> written) {
    /** The operands before {@code firstWritten} are only read. */
    static Item of(int firstWritten, @Nullable Strided... operands) {
      long count = 0;
      long[] addresses = new long[OPERANDS];
      List<Lease> read = new ArrayList<>(OPERANDS);
      List<Lease> written = new ArrayList<>(OPERANDS);
      for (int i = 0; i < operands.length; i++) {
        Strided operand = operands[i];
        Lease lease = operand == null ? null : CudaStorage.of(operand).lease;
        if (operand != null && lease != null) {
          count = operand.count() * operand.dtype().bytes() / Float.BYTES;
          addresses[i] = CudaStorage.address(operand);
          (i < firstWritten ? read : written).add(lease);
        }
      }
      return new Item(count, addresses, read, written);
    }
  }

  private final List<Item> items;
  private final long chunk;

  TensorList(List<Item> items, long chunk) {
    this.items = items;
    this.chunk = chunk;
  }

  static boolean suits(@Nullable Strided... operands) {
    return Arrays.stream(operands)
        .allMatch(x -> x == null || (x.dtype() == DType.F32 && x.layout().isContiguous()));
  }

  /** Runs a kernel whose last field is the list, as often as it takes. */
  static void launchAll(List<Item> items, Supplier<Launch> kernel) {
    for (int first = 0; first < items.size(); first += ITEMS) {
      TensorList list =
          new TensorList(items.subList(first, Math.min(items.size(), first + ITEMS)), CHUNK);
      list.describe(kernel.get()).run(list.blocks(), 1, 1, Launch.THREADS);
    }
  }

  /** An empty item has a block too, since a sum of nothing must be written. */
  private long blocks(Item item) {
    return Math.max(1, (item.count() + chunk - 1) / chunk);
  }

  long blocks() {
    return items.stream().mapToLong(this::blocks).sum();
  }

  Launch describe(Launch launch) {
    launch.add((long) items.size()).add(chunk);
    long block = 0;
    for (Item item : items) {
      launch.add(block).add(item.count());
      for (long address : item.addresses()) {
        launch.add(address);
      }
      launch.uses(item.read(), item.written());
      block += blocks(item);
    }
    return launch;
  }
}
