package kindling.nn.internal.serving;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import kindling.nn.Batching;
import kindling.nn.NotScoredException;
import kindling.nn.NotScoredException.Reason;

/** Requests in order of arrival. Many threads add them, and one takes them in batches. */
public final class RequestQueue {
  private final Batching limits;
  private final BiFunction<Reason, String, NotScoredException> refusal;
  private final Set<ScoringRequest> waiting = new LinkedHashSet<>();
  private long rows;
  private boolean closed;

  /** {@code refusal} makes the exception for a request that the queue cannot take. */
  public RequestQueue(Batching limits, BiFunction<Reason, String, NotScoredException> refusal) {
    this.limits = limits;
    this.refusal = refusal;
  }

  public synchronized void add(ScoringRequest request) {
    if (closed) {
      throw refusal.apply(Reason.CLOSED, "the scorer is closed");
    }
    if (request.size() > limits.maxQueue() - rows) {
      throw refusal.apply(
          Reason.FULL,
          "the scorer's queue is full: it holds "
              + rows
              + " of at most "
              + limits.maxQueue()
              + " rows, and the request has "
              + request.size()
              + "; try again later, or raise Batching.maxQueue");
    }
    waiting.add(request);
    rows += request.size();
    if (waiting.size() == 1 || hasFullBatch()) {
      notifyAll();
    }
  }

  public synchronized void remove(ScoringRequest request) {
    if (waiting.remove(request)) {
      rows -= request.size();
    }
  }

  /** Refuses later requests. Those that wait can still be taken. */
  public synchronized void close() {
    closed = true;
    notifyAll();
  }

  /** The oldest request and those that fit a batch with it; none once closed and empty. */
  public synchronized List<ScoringRequest> take() throws InterruptedException {
    while (!closed && !hasFullBatch()) {
      if (waiting.isEmpty()) {
        wait();
      } else {
        long waited = System.nanoTime() - waiting.iterator().next().arrival;
        if (waited >= limits.maxWait().toNanos()) {
          break;
        }
        NANOSECONDS.timedWait(this, limits.maxWait().toNanos() - waited);
      }
    }
    List<ScoringRequest> batch = new ArrayList<>();
    long room = limits.maxBatch();
    for (ScoringRequest request : waiting) {
      if (batch.isEmpty() || (request.size() <= room && request.form.equals(batch.get(0).form))) {
        batch.add(request);
        room -= request.size();
      }
      if (room <= 0) {
        break;
      }
    }
    batch.forEach(this::remove);
    return batch;
  }

  private boolean hasFullBatch() {
    return rows >= Math.min(limits.maxBatch(), limits.maxQueue());
  }
}
