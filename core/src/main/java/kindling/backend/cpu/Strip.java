package kindling.backend.cpu;

import java.lang.reflect.Array;
import kindling.DType;
import kindling.Layout;
import kindling.backend.Operand;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import org.jspecify.annotations.Nullable;

/**
 * A window on consecutive elements of an operand, in row-major order, as a dense run in its domain.
 * Where storage already has that form the window is the storage itself; otherwise it is a scratch
 * array. For one thread; strips in use together need different slots.
 */
final class Strip<A> {
  /** Three strips of floats fit in the first-level cache. */
  static final int LENGTH = 2048;

  /** A run shorter than this costs more in calls than it saves in copying. */
  private static final int SHORT_RUN = 256;

  private static final Strided ONE_VALUE =
      new Strided(CpuStorage.wrap(DType.BOOL, new byte[1]), Layout.of());

  private final Domain<A> domain;
  private final DType dtype;
  private final Object stored;
  private final Walk walk;
  private final int slot;
  private final @Nullable Scalar scalar;
  private final boolean dense;
  private @Nullable A scratch;
  private int filled;
  private int pending;

  /** The window is {@code values} from {@code at} on. */
  @SuppressWarnings("NullAway.Init") // Set by read and open.
  A values;

  int at;

  /** The operand's dtype must belong to the domain. */
  Strip(Domain<A> domain, Operand operand, int slot) {
    Strided view = operand instanceof Strided strided ? strided : ONE_VALUE;
    this.domain = domain;
    this.slot = slot;
    scalar = operand instanceof Scalar value ? value : null;
    dtype = view.dtype();
    stored = CpuStorage.array(view);
    walk = new Walk(view.layout());
    dense = dtype == domain.dtype() && walk.stride == 1;
  }

  static Strip<?> of(Strided view, int slot) {
    return new Strip<>(Domains.of(view.dtype()), view, slot);
  }

  Domain<A> domain() {
    return domain;
  }

  /** Shortens a window where that lets it be the storage itself. */
  int fit(long position, int n) {
    if (!dense || walk.runLength < SHORT_RUN) {
      return n;
    }
    walk.seek(position);
    return (int) Math.min(n, walk.left);
  }

  /** Makes {@code n} elements readable. */
  void read(long position, int n) {
    if (scalar != null) {
      if (filled < n) {
        useScratch(n);
        domain.fill(scalar, values, 0, n);
        filled = n;
      }
    } else if (!useStorage(position, n)) {
      useScratch(n);
      for (int done = 0; done < n; ) {
        int run = (int) Math.min(n - done, walk.left);
        if (dense) {
          System.arraycopy(stored, (int) walk.offset, values, done, run);
        } else {
          domain.load(dtype, stored, (int) walk.offset, (int) walk.stride, values, done, run);
        }
        walk.advance(run);
        done += run;
      }
    }
  }

  /** Makes {@code n} elements writable. They have reached storage after {@link #commit}. */
  void open(long position, int n) {
    if (!useStorage(position, n)) {
      useScratch(n);
      pending = n;
    }
  }

  void commit() {
    scatter(values, 0, pending);
    pending = 0;
  }

  /** Writes {@code n} elements that are at hand elsewhere. */
  void write(long position, A source, int from, int n) {
    walk.seek(position);
    scatter(source, from, n);
  }

  private void scatter(A source, int from, int n) {
    for (int done = 0; done < n; ) {
      int run = (int) Math.min(n - done, walk.left);
      if (dense) {
        System.arraycopy(source, from + done, stored, (int) walk.offset, run);
      } else {
        domain.store(source, from + done, dtype, stored, (int) walk.offset, (int) walk.stride, run);
      }
      walk.advance(run);
      done += run;
    }
  }

  @SuppressWarnings("unchecked") // Dense storage is of the domain's own dtype.
  private boolean useStorage(long position, int n) {
    walk.seek(position);
    if (!dense || walk.left < n) {
      return false;
    }
    values = (A) stored;
    at = (int) walk.offset;
    return true;
  }

  private void useScratch(int n) {
    if (scratch == null || Array.getLength(scratch) < n) {
      scratch = Scratch.array(domain, slot, n);
    }
    values = scratch;
    at = 0;
  }
}
