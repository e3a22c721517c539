package kindling.backend.cuda;

import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import kindling.backend.Strided;
import org.jspecify.annotations.Nullable;

/**
 * Element-wise work that a thread puts off, so that one launch can do it for many tensors. Each
 * piece goes into the first round after those that write what it reads, or that use what it writes.
 */
final class Gathering {
  private final Gpu gpu;
  private final List<Map<ListKernel, List<TensorList.Item>>> rounds = new ArrayList<>();

  /** All the memory that the rounds use, and that is held for them. */
  private final IdentityHashMap<Lease, Use> uses = new IdentityHashMap<>();

  /** A kernel whose parameter is some numbers, and then a {@link TensorList}. */
  record ListKernel(String module, String name, List<Double> numbers) {
    Launch start(Gpu gpu) {
      Launch launch = gpu.launch(module, name);
      numbers.forEach(launch::add);
      return launch;
    }
  }

  /** The first rounds in which some memory may be read, and may be written. */
  private static final class Use {
    int readable;
    int writable;
  }

  Gathering(Gpu gpu) {
    this.gpu = gpu;
  }

  /**
   * The operands {@link TensorList#suits suit} a list, and those from {@code firstWritten} on
   * change.
   */
  void add(ListKernel kernel, int firstWritten, @Nullable Strided... operands) {
    TensorList.Item item = TensorList.Item.of(firstWritten, operands);
    if (item.count() == 0) {
      return;
    }
    int round = 0;
    for (Lease lease : item.read()) {
      round = Math.max(round, use(lease).readable);
    }
    for (Lease lease : item.written()) {
      round = Math.max(round, use(lease).writable);
    }
    for (Lease lease : item.read()) {
      use(lease).writable = Math.max(use(lease).writable, round + 1);
    }
    for (Lease lease : item.written()) {
      use(lease).readable = round + 1;
      use(lease).writable = round + 1;
    }
    if (round == rounds.size()) {
      rounds.add(new LinkedHashMap<>());
    }
    rounds.get(round).computeIfAbsent(kernel, absent -> new ArrayList<>()).add(item);
    passOnDoubts(firstWritten, operands);
  }

  private Use use(Lease lease) {
    Use use = uses.get(lease);
    if (use == null) {
      use = new Use();
      uses.put(lease.hold(), use);
    }
    return use;
  }

  private void passOnDoubts(int firstWritten, @Nullable Strided[] operands) {
    synchronized (gpu) {
      Faults.Doubt doubt = null;
      for (Strided operand : operands) {
        doubt = operand == null ? doubt : Faults.join(doubt, CudaStorage.of(operand).doubt);
      }
      for (int i = firstWritten; i < operands.length; i++) {
        Strided operand = operands[i];
        if (operand != null) {
          CudaStorage.written(operand, doubt);
        }
      }
    }
  }

  void flush() {
    if (uses.isEmpty()) {
      return;
    }
    // Each launch asks for a flush first, and must find nothing.
    List<Map<ListKernel, List<TensorList.Item>>> due = List.copyOf(rounds);
    List<Lease> held = List.copyOf(uses.keySet());
    rounds.clear();
    uses.clear();
    try {
      due.forEach(
          round ->
              round.forEach(
                  (kernel, items) -> TensorList.launchAll(items, () -> kernel.start(gpu))));
    } finally {
      held.forEach(Lease::drop);
    }
  }
}
