package kindling.backend.cuda;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import kindling.KindlingException;
import kindling.backend.Refusal;
import kindling.backend.Scalar;
import org.jspecify.annotations.Nullable;

/**
 * The values that kernels refuse, such as indices out of range. Guarded by the {@link Gpu}.
 *
 * <p>Nobody waits for a kernel, so its verdict comes later. A kernel that checks gets a slot in
 * host memory to write a bad value to. Its output carries a {@link Doubt} that names the slot, and
 * every kernel passes its inputs' doubts on. A wait settles them all. Reading a tensor then throws
 * exactly if it depends on a refused value, on whichever thread and however often it is read.
 */
final class Faults {
  /** A doubt has a bit for each slot. When all are taken, the next check waits first. */
  static final int SLOTS = Long.SIZE;

  /** A Fault of view.cuh: the value's dtype, or zero for none, and its bits. */
  static final int SLOT_BYTES = 16;

  static final int PAGE_BYTES = SLOTS * SLOT_BYTES;

  /** F64 in the kernels' enum of dtypes. */
  private static final long REAL = 8;

  private final Supplier<Driver.Pinned> page;

  /** The failures of a thread's kernels that nobody has been told of: the first {@link #SLOTS}. */
  private final ThreadLocal<List<Failure>> unreported = ThreadLocal.withInitial(ArrayList::new);

  private final List<Check> pending = new ArrayList<>();
  private Round round = new Round();

  /** The checks between two waits. */
  static final class Round {
    private final Map<Integer, Failure> failures = new TreeMap<>();
    private boolean settled;
    private long failed;
  }

  /** Some checks of one round. */
  record Doubt(Round round, long slots) {}

  private record Check(Refusal refusal, List<Failure> unreported) {}

  private static final class Failure {
    private final Check check;
    private final Scalar value;

    Failure(Check check, Scalar value) {
      this.check = check;
      this.value = value;
    }

    KindlingException error() {
      return check.refusal().of(value);
    }
  }

  Faults(Supplier<Driver.Pinned> page) {
    this.page = page;
  }

  boolean isEmpty() {
    return pending.isEmpty();
  }

  boolean isFull() {
    return pending.size() == SLOTS;
  }

  /** Takes a slot for a kernel that is about to be launched. */
  Doubt open(Refusal refusal) {
    page.get().bytes().putLong(pending.size() * SLOT_BYTES, 0);
    pending.add(new Check(refusal, unreported.get()));
    return new Doubt(round, 1L << (pending.size() - 1));
  }

  long address(Doubt opened) {
    return page.get().address() + (long) Long.numberOfTrailingZeros(opened.slots()) * SLOT_BYTES;
  }

  /** Reads the verdicts. Every kernel must have ended. */
  void settle() {
    if (pending.isEmpty()) {
      return;
    }
    for (int slot = 0; slot < pending.size(); slot++) {
      long dtype = page.get().bytes().getLong(slot * SLOT_BYTES);
      if (dtype != 0) {
        long bits = page.get().bytes().getLong(slot * SLOT_BYTES + Long.BYTES);
        Check check = pending.get(slot);
        Failure failure =
            new Failure(
                check, dtype == REAL ? Scalar.of(Double.longBitsToDouble(bits)) : Scalar.of(bits));
        round.failed |= 1L << slot;
        round.failures.put(slot, failure);
        if (check.unreported().size() < SLOTS) {
          check.unreported().add(failure);
        }
      }
    }
    round.settled = true;
    round = new Round();
    pending.clear();
  }

  /** The doubt of a result that depends on both. A known failure outweighs an open question. */
  static @Nullable Doubt join(@Nullable Doubt a, @Nullable Doubt b) {
    if (b == null || isCleared(b)) {
      return a;
    }
    if (a == null || isCleared(a)) {
      return b;
    }
    if (a.round().settled || b.round().settled) {
      return a.round().settled ? a : b;
    }
    return new Doubt(a.round(), a.slots() | b.slots());
  }

  static boolean isOpen(@Nullable Doubt doubt) {
    return doubt != null && !doubt.round().settled;
  }

  private static boolean isCleared(Doubt doubt) {
    return doubt.round().settled && (doubt.slots() & doubt.round().failed) == 0;
  }

  /** Throws the earliest failure, if any, of a doubt that has been settled. */
  static void require(@Nullable Doubt doubt) {
    if (doubt != null && !isCleared(doubt)) {
      List<Failure> failures =
          doubt.round().failures.entrySet().stream()
              .filter(entry -> (doubt.slots() >>> entry.getKey() & 1) != 0)
              .map(Map.Entry::getValue)
              .toList();
      failures.forEach(failure -> failure.check.unreported().remove(failure));
      throw failures.get(0).error();
    }
  }

  /** Throws the first failure of this thread's kernels that no read has shown, and forgets all. */
  void requireReported() {
    List<Failure> failures = unreported.get();
    if (!failures.isEmpty()) {
      Failure first = failures.get(0);
      failures.clear();
      throw first.error();
    }
  }
}
