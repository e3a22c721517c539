package kindling.benchmarks;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import kindling.train.Step;

/** Counts what all of this JVM's threads allocate on the heap from one step's end to another's. */
final class Allocation implements Consumer<Step> {
  private final ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
  private final long first;
  private final long last;
  private final Map<Long, Long> before = new HashMap<>();
  private long bytes;

  Allocation(long first, long last) {
    this.first = first;
    this.last = last;
  }

  @Override
  public void accept(Step step) {
    if (step.number() == first) {
      Arrays.stream(threads.getAllThreadIds()).forEach(id -> before.put(id, allocated(id)));
    } else if (step.number() == last) {
      bytes =
          Arrays.stream(threads.getAllThreadIds())
              .map(id -> allocated(id) - before.getOrDefault(id, 0L))
              .sum();
    }
  }

  private long allocated(long thread) {
    return Math.max(0, threads.getThreadAllocatedBytes(thread));
  }

  /** The driver's part is shared out among the workers. A fit that ended early has no figure. */
  void report(Result result, int workers) {
    if (bytes > 0) {
      result.add("heap_bytes_per_worker_step", bytes / (last - first) / workers);
    }
  }
}
