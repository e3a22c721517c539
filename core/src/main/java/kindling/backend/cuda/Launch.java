package kindling.backend.cuda;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongSupplier;
import kindling.DType;
import kindling.Layout;
import kindling.ShapeException;
import kindling.backend.Draw;
import kindling.backend.Operand;
import kindling.backend.Refusal;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import kindling.backend.cpu.CpuStorage;
import org.jspecify.annotations.Nullable;

/** One call of a kernel. Its parameter struct is filled in field by field, and then it is run. */
@SuppressWarnings("EnumOrdinal") // The kernels' enums are in the order of ours.
final class Launch {
  /** The threads in a block, as in kernel.cuh. */
  static final int THREADS = 256;

  static final int WARP = 32;

  /**
   * Kernels that count in 32 bits take fewer elements than this, which leaves room for a last
   * block.
   */
  static final long INT_LIMIT = (1L << 31) - (1 << 20);

  /** As in view.cuh. */
  private static final int INLINE_AXES = 4;

  private static final int VIEW_WORDS = 4 + 2 * INLINE_AXES;
  private static final int CONSTANT = DType.values().length;

  /** Enough to keep a multiprocessor busy. Beyond that, threads loop. */
  private static final int BLOCKS_PER_MULTIPROCESSOR = 32;

  private final Gpu gpu;
  private final Driver.Kernel kernel;
  private long[] words = new long[64];
  private int size;
  private int parameters = 1;
  private int sharedBytes;

  // Holding these also keeps their memory from being collected before the kernel is queued.
  private final List<Strided> inputs = new ArrayList<>();
  private final List<Strided> outputs = new ArrayList<>();
  private final List<Strided> tables = new ArrayList<>();

  private final List<Lease> read = new ArrayList<>();
  private final List<Lease> written = new ArrayList<>();

  // The fields that point elsewhere when the launch is part of a graph.
  private @Nullable Refusal refusal;
  private int faultWord;
  private int ticketCount;
  private int ticketWord;
  private @Nullable Draw draw;
  private int seedWord;

  Launch(Gpu gpu, Driver.Kernel kernel) {
    this.gpu = gpu;
    this.kernel = kernel;
  }

  static long ceilDiv(long a, long b) {
    return (a + b - 1) / b;
  }

  /** Leaves so many words zero. */
  @CanIgnoreReturnValue
  Launch skip(int count) {
    size += count;
    if (size > words.length) {
      words = Arrays.copyOf(words, 2 * size);
    }
    return this;
  }

  @CanIgnoreReturnValue
  Launch add(long value) {
    skip(1);
    words[size - 1] = value;
    return this;
  }

  @CanIgnoreReturnValue
  Launch add(double value) {
    return add(Double.doubleToRawLongBits(value));
  }

  @CanIgnoreReturnValue
  Launch add(boolean value) {
    return add(value ? 1L : 0L);
  }

  @CanIgnoreReturnValue
  Launch add(Enum<?> value) {
    return add((long) value.ordinal());
  }

  /** A null pointer. */
  @CanIgnoreReturnValue
  Launch absent() {
    return add(0L);
  }

  /** A {@code Divisor}, by the method of Granlund and Montgomery (1994). Zero counts as one. */
  @CanIgnoreReturnValue
  Launch divisor(long count) {
    long divisor = Math.max(1, count);
    int shift = Long.SIZE - Long.numberOfLeadingZeros(divisor - 1);
    return add(divisor)
        .add((((1L << shift) - divisor) << Integer.SIZE) / divisor + 1)
        .add((long) shift);
  }

  /** A pointer to a view's first element, or a null one. */
  @CanIgnoreReturnValue
  Launch reads(@Nullable Strided view) {
    return pointer(view, inputs, read);
  }

  /** The same for an output, of which the kernel writes every element. */
  @CanIgnoreReturnValue
  Launch writes(@Nullable Strided view) {
    return pointer(view, outputs, written);
  }

  private Launch pointer(@Nullable Strided view, List<Strided> views, List<Lease> leases) {
    if (view == null) {
      return absent();
    }
    views.add(view);
    Lease lease = CudaStorage.of(view).lease;
    if (lease != null) {
      leases.add(lease);
    }
    return add(CudaStorage.address(view));
  }

  /** Notes memory whose addresses the caller adds itself. */
  void uses(List<Lease> alsoRead, List<Lease> alsoWritten) {
    read.addAll(alsoRead);
    written.addAll(alsoWritten);
  }

  /** The outputs take on the doubts of these too. */
  @CanIgnoreReturnValue
  Launch dependsOn(List<Strided> views) {
    inputs.addAll(views);
    return this;
  }

  /** The same for a view that the kernel both reads and writes. */
  @CanIgnoreReturnValue
  Launch changes(Strided view) {
    inputs.add(view);
    return writes(view);
  }

  /** A {@code View} to read: of a tensor, of a constant, or with no data. */
  @CanIgnoreReturnValue
  Launch in(@Nullable Operand operand) {
    if (operand instanceof Strided view) {
      return reads(view).add(view.dtype()).axes(view.layout());
    }
    if (operand instanceof Scalar scalar) {
      absent().add((long) CONSTANT).add(0L).absent().add(scalar.integer()).add(scalar.real());
      skip(2 * (INLINE_AXES - 1));
    } else {
      skip(VIEW_WORDS);
    }
    return this;
  }

  /** A {@code View} of which the kernel writes every element, or one with no data. */
  @CanIgnoreReturnValue
  Launch out(@Nullable Strided view) {
    return view == null ? in(null) : writes(view).add(view.dtype()).axes(view.layout());
  }

  /** A {@code View} that the kernel changes, or one with no data. */
  @CanIgnoreReturnValue
  Launch update(@Nullable Strided view) {
    if (view != null) {
      inputs.add(view);
    }
    return out(view);
  }

  /** A {@code View} that has strides and no data. */
  @CanIgnoreReturnValue
  Launch positions(Layout layout) {
    return absent().add(DType.I64).axes(layout);
  }

  private Launch axes(Layout layout) {
    if (layout.isContiguous()) {
      add(1L).absent().add(layout.count()).add(1L);
      skip(2 * (INLINE_AXES - 1));
      return this;
    }
    Layout merged = Strided.merged(layout);
    long[] axes = new long[2 * Math.max(INLINE_AXES, merged.rank())];
    for (int axis = 0; axis < merged.rank(); axis++) {
      axes[2 * axis] = merged.size(-1 - axis);
      axes[2 * axis + 1] = merged.stride(-1 - axis);
    }
    add((long) merged.rank());
    if (merged.rank() > INLINE_AXES) {
      Strided table =
          Cuda.backend(gpu.card().index()).allocate(DType.I64, new long[] {axes.length});
      gpu.upload(new Strided(CpuStorage.wrap(DType.I64, axes), table.layout()), table);
      tables.add(table);
      reads(table);
    } else {
      absent();
    }
    for (int i = 0; i < 2 * INLINE_AXES; i++) {
      // A kernel divides by the sizes of three axes.
      add(i % 2 == 0 ? Math.max(1, axes[i]) : axes[i]);
    }
    return this;
  }

  /** A {@code Fault} pointer, which is null for a kernel that has nothing to refuse. */
  @CanIgnoreReturnValue
  Launch fault(@Nullable Refusal refusal) {
    this.refusal = refusal;
    faultWord = size;
    return absent();
  }

  /** A pointer to so many tickets, at most {@link Gpu#MAX_TICKETS}, which is null for none. */
  @CanIgnoreReturnValue
  Launch tickets(long count) {
    ticketCount = (int) count;
    ticketWord = size;
    return absent();
  }

  /** The {@code Stream} of a draw. */
  @CanIgnoreReturnValue
  Launch stream(Draw from) {
    draw = from;
    seedWord = size + 1;
    return add(from.seed()).absent().add(from.stream());
  }

  /** A {@code Dropout}, which drops nothing without a draw. */
  @CanIgnoreReturnValue
  Launch dropout(@Nullable Draw from, double p) {
    return from == null ? skip(5) : stream(from).add(p).add(p == 1 ? 0 : 1 / (1 - p));
  }

  /** Gives each block this much dynamic shared memory. */
  @CanIgnoreReturnValue
  Launch shared(int bytes) {
    sharedBytes = bytes;
    return this;
  }

  /** For a kernel that has a parameter for each word so far, and no struct. */
  @CanIgnoreReturnValue
  Launch separately() {
    parameters = size;
    return this;
  }

  /**
   * The blocks of a kernel that loops over its work, which would take this many threads at once.
   */
  static long blocks(Card card, long threads) {
    return Math.min(
        (long) card.multiprocessors() * BLOCKS_PER_MULTIPROCESSOR, ceilDiv(threads, THREADS));
  }

  void over(long threads) {
    run(blocks(gpu.card(), threads), 1, 1, THREADS);
  }

  /** Does nothing for a grid with no blocks. */
  void run(long blocksX, int blocksY, int blocksZ, int threads) {
    run(blocksX, blocksY, blocksZ, threads, false);
  }

  /** Runs beside the kernels that follow, which must not change what it reads. */
  void runAside(long blocks) {
    run(blocks, 1, 1, THREADS, true);
  }

  private void run(long blocksX, int blocksY, int blocksZ, int threads, boolean aside) {
    if (blocksX > Integer.MAX_VALUE) {
      throw new ShapeException(
          "a GPU kernel takes at most " + Integer.MAX_VALUE + " blocks, not " + blocksX);
    }
    try {
      if (blocksX > 0 && blocksY > 0 && blocksZ > 0) {
        gpu.queue(
            this, new Driver.Grid((int) blocksX, blocksY, blocksZ, threads, sharedBytes), aside);
      }
    } finally {
      tables.forEach(table -> table.storage().release());
      Reference.reachabilityFence(inputs);
    }
  }

  /** Completes the call as it is queued, and passes the inputs' doubts on to the outputs. */
  Driver.Call bind(Driver.Grid grid, Faults faults, LongSupplier tickets) {
    if (ticketCount > 0) {
      words[ticketWord] = tickets.getAsLong();
    }
    Faults.Doubt doubt = null;
    if (refusal != null) {
      doubt = faults.open(refusal);
      words[faultWord] = faults.address(doubt);
    }
    for (Strided input : inputs) {
      doubt = Faults.join(doubt, CudaStorage.of(input).doubt);
    }
    for (Strided output : outputs) {
      CudaStorage.written(output, doubt);
    }
    return new Driver.Call(kernel, grid, Arrays.copyOf(words, size), parameters);
  }

  /** The same call for a graph, with the addresses of those of these that it has. */
  Driver.Call rebind(Driver.Call call, long fault, long tickets, long seed) {
    long[] own = call.words().clone();
    if (refusal != null) {
      own[faultWord] = fault;
    }
    if (ticketCount > 0) {
      own[ticketWord] = tickets;
    }
    if (draw != null) {
      own[seedWord] = seed;
    }
    return new Driver.Call(kernel, call.grid(), own, parameters);
  }

  @Nullable Refusal refusal() {
    return refusal;
  }

  int ticketCount() {
    return ticketCount;
  }

  @Nullable Draw draw() {
    return draw;
  }

  List<Lease> leasesRead() {
    return read;
  }

  List<Lease> leasesWritten() {
    return written;
  }
}
