package kindling.backend.cuda;

import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import kindling.DType;
import kindling.DeviceException;
import kindling.DeviceLostException;
import kindling.Layout;
import kindling.backend.Strided;
import kindling.backend.cpu.CpuStorage;
import org.jspecify.annotations.Nullable;

/**
 * A card's stream of work. Threads take turns to queue kernels and copies on it. Locks are taken in
 * this order: this one, the allocator's, and the one that guards the session.
 */
final class Gpu {
  /** The most tickets that one launch may have. See arrives_last in blocks.cuh. */
  static final int MAX_TICKETS = 2048;

  private final Card card;
  private final Driver driver;
  private final Allocator allocator;
  private final Faults faults = new Faults(() -> session().faultPage);

  @SuppressWarnings(
      "ThreadLocalUsage") // There is one Gpu for each card, for as long as the JVM runs.
  private final ThreadLocal<@Nullable Gathering> gatherings = new ThreadLocal<>();

  @SuppressWarnings("ThreadLocalUsage")
  private final ThreadLocal<@Nullable Recording> recordings = new ThreadLocal<>();

  /** What the kernels that run beside the stream use. */
  private final List<Lease> heldAside = new ArrayList<>();

  private final Object sessionLock = new Object();
  private volatile @Nullable Session session;
  private @Nullable Lease tickets;

  /** Whether anything has been queued since the last wait. */
  private boolean busy;

  Gpu(Card card, Driver driver) {
    this.card = card;
    this.driver = driver;
    allocator = new Allocator(card, () -> session().context);
    session = new Session(driver.open(card));
  }

  Card card() {
    return card;
  }

  Allocator allocator() {
    return allocator;
  }

  /** Opens the context again if it has been released. It stays open while any memory is in use. */
  Session session() {
    Session open = session;
    if (open != null) {
      return open;
    }
    synchronized (sessionLock) {
      open = session;
      if (open == null) {
        open = new Session(driver.open(card));
        session = open;
      }
      return open;
    }
  }

  Launch launch(String module, String kernel) {
    return launch(new Session.KernelName(module, kernel, true));
  }

  /** The one of a kernel's three forms that computes in the domain of a dtype. */
  Launch launch(String module, String kernel, DType dtype) {
    return launch(module, kernel + CudaDomains.suffix(dtype));
  }

  Launch launch(Session.KernelName name) {
    try {
      return new Launch(this, session().kernel(name));
    } catch (DeviceLostException e) {
      throw e;
    } catch (DeviceException perhapsFull) {
      // Code takes the card's memory too, and the cache may hold all of it.
      allocator.collect();
      allocator.emptyCache();
      return new Launch(this, session().kernel(name));
    }
  }

  /** See {@link Backend#together}. */
  void together(Runnable work) {
    if (gatherings.get() != null) {
      work.run();
      return;
    }
    Gathering gathering = new Gathering(this);
    gatherings.set(gathering);
    try {
      work.run();
    } finally {
      gatherings.remove();
      gathering.flush();
    }
  }

  @Nullable Gathering gathering() {
    return gatherings.get();
  }

  /** Whatever this thread does next on the card comes after the work that it has gathered. */
  private void flushGathered() {
    Gathering gathering = gatherings.get();
    if (gathering != null) {
      gathering.flush();
    }
  }

  /** Until it is set to null, the recording sees all that this thread does on the card. */
  void setRecording(@Nullable Recording recording) {
    recordings.set(recording);
  }

  private void tellRecording(Consumer<Recording> news) {
    Recording recording = recordings.get();
    if (recording != null) {
      news.accept(recording);
    }
  }

  synchronized void queue(Launch launch, Driver.Grid grid, boolean aside) {
    flushGathered();
    if (launch.refusal() != null && faults.isFull()) {
      finish();
    }
    Driver.Call call = launch.bind(grid, faults, this::tickets);
    busy = true;
    if (aside) {
      launch.leasesRead().forEach(lease -> heldAside.add(lease.hold()));
      session().context.launchAside(call);
    } else {
      session().context.launch(call);
    }
    tellRecording(recording -> recording.launched(launch, call));
  }

  /** Kernels on the stream run one at a time, so they can share their tickets. */
  private long tickets() {
    Lease own = tickets;
    if (own == null) {
      own = zeros(MAX_TICKETS);
      tickets = own;
    }
    return own.address();
  }

  /** So many 32-bit zeros. */
  synchronized Lease zeros(int count) {
    Lease lease = new Lease(allocator, DType.I32, count);
    write(
        new Strided(CpuStorage.wrap(DType.I32, new int[count]), Layout.of(count)), lease.address());
    return lease;
  }

  /** Copies a dense CPU view to an address. */
  synchronized void write(Strided host, long address) {
    busy = true;
    session().staging.upload(host, address);
  }

  /** Runs work that queues a graph, whose checks take the first fault slots. */
  synchronized void queueGraph(Consumer<Faults> work) {
    flushGathered();
    if (!faults.isEmpty()) {
      finish();
    }
    busy = true;
    work.accept(faults);
  }

  /** Both views are dense, and of one dtype. */
  synchronized void upload(Strided host, Strided out) {
    flushGathered();
    CudaStorage storage = (CudaStorage) out.storage();
    try {
      write(host, CudaStorage.address(out));
      tellRecording(recording -> recording.uploaded(storage));
    } finally {
      Reference.reachabilityFence(out);
    }
    if (out.isWhole()) {
      storage.doubt = null;
    }
  }

  /** Both views are dense, and of one dtype. */
  synchronized void download(Strided x, Strided host) {
    beforeReading();
    busy = true;
    session().staging.download(CudaStorage.address(x), host, this::finish);
    Faults.require(((CudaStorage) x.storage()).doubt);
  }

  synchronized void requireReadable(Strided x) {
    CudaStorage.address(x);
    Faults.Doubt doubt = ((CudaStorage) x.storage()).doubt;
    if (Faults.isOpen(doubt)) {
      beforeReading();
      finish();
    }
    Faults.require(doubt);
  }

  synchronized void synchronize() {
    beforeReading();
    finish();
    faults.requireReported();
  }

  /** What the host does next may depend on what it reads, which a replay would not repeat. */
  private void beforeReading() {
    flushGathered();
    tellRecording(Recording::abandon);
  }

  synchronized void finish() {
    if (busy) {
      Session open = session();
      open.context.synchronize();
      open.staging.reset();
      busy = false;
      heldAside.forEach(Lease::drop);
      heldAside.clear();
    }
    faults.settle();
  }

  /**
   * Gives the cached memory back to the driver, and if asked to the context, unless it is in use.
   */
  synchronized void emptyCache(boolean releaseContext) {
    finish();
    if (tickets != null) {
      tickets.drop();
      tickets = null;
    }
    allocator.emptyCache();
    if (releaseContext) {
      allocator.ifUnused(this::closeSession);
    }
  }

  private void closeSession() {
    synchronized (sessionLock) {
      Session open = session;
      session = null;
      if (open != null) {
        open.context.close();
      }
    }
  }
}
