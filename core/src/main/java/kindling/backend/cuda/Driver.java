package kindling.backend.cuda;

import java.nio.ByteBuffer;
import java.util.List;
import kindling.DeviceException;

/**
 * What the backend needs of the NVIDIA driver. A call that fails throws {@link DeviceException}.
 * The types are public only because their implementation lives in a class loader of its own.
 */
public interface Driver {
  /** The newest CUDA that the driver supports, such as 12020 for 12.2. */
  int version();

  List<Card> cards();

  Context open(Card card);

  /**
   * A card's primary context, and the stream on which work is queued. For any thread, but launches
   * must take turns.
   */
  interface Context {
    /** The address of new memory, or zero if the card has too little. */
    long allocate(long bytes);

    void free(long address);

    long freeBytes();

    Pinned pin(int bytes);

    Program load(String ptx);

    Event event();

    void launch(Call call);

    /** Runs a kernel after the work that is queued, and beside the work that follows. */
    void launchAside(Call call);

    /** The calls as a graph, in which each starts after the earlier ones that its list names. */
    Graph graph(List<Call> calls, List<List<Integer>> after);

    /** Waits for all the work that has been queued. */
    void synchronize();

    /** Frees all that was made in this context, and lets other processes have the card. */
    void close();
  }

  /** Host memory that is never paged out, which copies and kernels can use while we go on. */
  interface Pinned {
    ByteBuffer bytes();

    /** Where kernels find it. */
    long address();

    void upload(int offset, long address, int bytes);

    void download(long address, int offset, int bytes);

    /** No queued work may use it. */
    void free();
  }

  /** A loaded module. */
  interface Program {
    Kernel kernel(String name);
  }

  /** A function of a module. */
  interface Kernel {}

  /** How many blocks a launch has, and what each of them has. */
  record Grid(int x, int y, int z, int threads, int sharedBytes) {}

  /**
   * One launch. The kernel's parameters start at the first {@code parameters} words: one for each,
   * or just one for a struct of all the words.
   */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Call(Kernel kernel, Grid grid, long[] words, int parameters) {
    /** CUDA's limit is 4 KiB. */
    public static final int MAX_WORDS = 512;
  }

  /** Kernels that are queued with one call. */
  interface Graph {
    void launch();

    void close();
  }

  /** A place in the stream. */
  interface Event {
    void record();

    void await();
  }
}
