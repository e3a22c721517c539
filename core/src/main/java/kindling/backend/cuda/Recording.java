package kindling.backend.cuda;

import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import kindling.backend.Strided;
import org.jspecify.annotations.Nullable;

/**
 * Watches one thread's launches as they run, to make a {@link StepGraph} of them. It holds all the
 * memory that they use, so no block serves twice, and only their operands order them.
 *
 * <p>It gives up on work that a replay would not repeat: a read on the host, an upload that is not
 * a constant, or random numbers that do not follow the step. The work itself goes on undisturbed.
 */
public final class Recording implements AutoCloseable {
  /**
   * The share of the available memory that a graph may take, so that other steps still have room.
   */
  private static final int MEMORY_PARTS = 3;

  private final Gpu gpu;
  private final long mostLiveBytes;
  private final List<StepGraph.Node> nodes = new ArrayList<>();
  private final IdentityHashMap<Lease, Users> users = new IdentityHashMap<>();
  private int checks;
  private boolean abandoned;

  /** The last node that wrote some memory, and those that have read it since. */
  private static final class Users {
    final List<Integer> readers = new ArrayList<>();
    int writer = -1;
    boolean constant;
  }

  Recording(Gpu gpu) {
    this.gpu = gpu;
    mostLiveBytes =
        gpu.allocator().usage().live() + gpu.allocator().availableBytes() / MEMORY_PARTS;
    gpu.setRecording(this);
  }

  private Users usersOf(Lease lease) {
    return users.computeIfAbsent(
        lease,
        absent -> {
          absent.hold();
          return new Users();
        });
  }

  void launched(Launch launch, Driver.Call call) {
    if (abandoned) {
      return;
    }
    Set<Integer> after = new TreeSet<>();
    boolean repeats = launch.draw() == null || launch.draw().seedOfStep() != null;
    for (Lease lease : launch.leasesRead()) {
      Users earlier = usersOf(lease);
      after.add(earlier.writer);
      earlier.readers.add(nodes.size());
    }
    for (Lease lease : launch.leasesWritten()) {
      Users earlier = usersOf(lease);
      repeats &= !earlier.constant;
      after.add(earlier.writer);
      after.addAll(earlier.readers);
      earlier.readers.clear();
      earlier.writer = nodes.size();
    }
    after.removeAll(List.of(-1, nodes.size()));
    nodes.add(new StepGraph.Node(launch, call, List.copyOf(after)));
    checks += launch.refusal() == null ? 0 : 1;
    if (!repeats || checks > Faults.SLOTS || gpu.allocator().usage().live() > mostLiveBytes) {
      abandon();
    }
  }

  /**
   * With no read on the host, what is uploaded can depend on shapes alone. It stays on the card.
   */
  void uploaded(CudaStorage storage) {
    if (abandoned || storage.lease == null) {
      return;
    }
    if (users.containsKey(storage.lease)) {
      abandon();
    } else {
      usersOf(storage.lease).constant = true;
    }
  }

  void abandon() {
    abandoned = true;
    nodes.clear();
    users.keySet().forEach(Lease::drop);
    users.clear();
  }

  /** The graph that makes these results again, or null if the work cannot be replayed. */
  public @Nullable StepGraph finish(List<Strided> results) {
    gpu.setRecording(null);
    for (Strided result : results) {
      Lease lease = CudaStorage.of(result).lease;
      if (lease != null && !abandoned && usersOf(lease).writer < 0) {
        abandon();
      }
    }
    return abandoned || nodes.isEmpty() ? null : new StepGraph(gpu, nodes, users.keySet(), results);
  }

  @Override
  public void close() {
    gpu.setRecording(null);
    abandon();
  }
}
