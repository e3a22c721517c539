package kindling.backend.cuda;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.function.LongUnaryOperator;
import kindling.DType;
import kindling.Layout;
import kindling.backend.Refusal;
import kindling.backend.Strided;
import kindling.backend.cpu.CpuStorage;

/**
 * A {@link Recording recorded} step as a CUDA graph. A replay queues all its kernels with one call,
 * and those that do not depend on each other may run at the same time. It reads and writes the
 * memory that the recorded step did, and gives the same bits as launching the kernels one by one.
 */
public final class StepGraph implements AutoCloseable {
  private final Gpu gpu;
  private final List<Lease> held = new ArrayList<>();
  private final List<Refusal> checks = new ArrayList<>();
  private final List<LongUnaryOperator> seeds = new ArrayList<>();
  private final long seedAddress;
  private final Driver.Graph graph;
  private List<Strided> results;

  /** A launch, and the earlier ones that must have ended. */
  record Node(Launch launch, Driver.Call call, List<Integer> after) {}

  StepGraph(Gpu gpu, List<Node> nodes, Collection<Lease> used, List<Strided> results) {
    this.gpu = gpu;
    this.results = results;
    // Kernels that may run together cannot share tickets. A seed for each node lies before them.
    int seedWords = 2 * nodes.size();
    Lease own =
        gpu.zeros(seedWords + nodes.stream().mapToInt(node -> node.launch().ticketCount()).sum());
    seedAddress = own.address();
    long tickets = seedAddress + (long) seedWords * Integer.BYTES;
    List<Driver.Call> calls = new ArrayList<>();
    for (Node node : nodes) {
      Launch launch = node.launch();
      long fault = gpu.session().faultPage.address() + (long) checks.size() * Faults.SLOT_BYTES;
      calls.add(
          launch.rebind(
              node.call(), fault, tickets, seedAddress + (long) seeds.size() * Long.BYTES));
      tickets += (long) launch.ticketCount() * Integer.BYTES;
      if (launch.refusal() != null) {
        checks.add(launch.refusal());
      }
      if (launch.draw() != null) {
        seeds.add(Objects.requireNonNull(launch.draw().seedOfStep()));
      }
    }
    try {
      synchronized (gpu) {
        graph = gpu.session().context.graph(calls, nodes.stream().map(Node::after).toList());
      }
    } catch (RuntimeException e) {
      own.drop();
      throw e;
    }
    held.add(own);
    used.forEach(lease -> held.add(lease.hold()));
  }

  /** Whether the last results have been released. A replay overwrites them. */
  public boolean isFree() {
    return results.stream().allMatch(result -> CudaStorage.of(result).isReleased());
  }

  /**
   * Queues the step, with the seed that its random numbers follow. The caller releases the results.
   */
  public List<Strided> replay(long seed) {
    gpu.queueGraph(
        faults -> {
          if (!seeds.isEmpty()) {
            long[] own = seeds.stream().mapToLong(rule -> rule.applyAsLong(seed)).toArray();
            gpu.write(
                new Strided(CpuStorage.wrap(DType.I64, own), Layout.of(own.length)), seedAddress);
          }
          Faults.Doubt doubt = null;
          for (Refusal check : checks) {
            doubt = Faults.join(doubt, faults.open(check));
          }
          graph.launch();
          List<Strided> next = new ArrayList<>();
          for (Strided result : results) {
            CudaStorage storage = CudaStorage.of(result).again();
            storage.doubt = doubt;
            next.add(new Strided(storage, result.layout()));
          }
          results = next;
        });
    return results;
  }

  @Override
  public void close() {
    if (!held.isEmpty()) {
      // The leases keep the context open.
      try {
        graph.close();
      } finally {
        held.forEach(Lease::drop);
        held.clear();
      }
    }
  }
}
