package kindling.nn;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeoutException;
import kindling.DataException;
import kindling.KindlingException;
import kindling.nn.NotScoredException.Reason;
import kindling.nn.internal.serving.RequestQueue;
import kindling.nn.internal.serving.ScoringRequest;
import kindling.tensor.Tensor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Scores small requests from many threads in shared batches. A request is one or more rows, and its
 * answer is what {@link Network#predict} gives for them, in memory of its own.
 *
 * <pre>{@code
 * try (BatchingScorer scorer = BatchingScorer.start(net, Batching.defaults().maxBatch(32))) {
 *   Tensor logits = scorer.predict(row);
 * }
 * }</pre>
 */
public final class BatchingScorer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(BatchingScorer.class);

  private final Network network;
  private final Batching limits;
  private final RequestQueue queue;
  private final Set<ScoringRequest> unanswered = ConcurrentHashMap.newKeySet();
  private final List<Thread> threads = new CopyOnWriteArrayList<>();
  private final Thread worker;
  private final ScheduledThreadPoolExecutor timer;

  private BatchingScorer(Network network, Batching limits) {
    this.network = network;
    this.limits = limits;
    this.queue = new RequestQueue(limits, NotScoredException::new);
    this.worker = thread(this::serve, "kindling-scorer");
    // CompletableFuture.orTimeout would start a thread that never ends.
    this.timer = new ScheduledThreadPoolExecutor(1, task -> thread(task, "kindling-scorer-timer"));
    timer.setRemoveOnCancelPolicy(true);
  }

  /** Starts a scorer with the {@link Batching#defaults default} limits. */
  public static BatchingScorer start(Network network) {
    return start(network, Batching.defaults());
  }

  /** Starts a scorer on the network itself, not a copy, and on the network's device. */
  public static BatchingScorer start(Network network, Batching limits) {
    if (limits.timeout().compareTo(limits.maxWait()) <= 0) {
      throw new KindlingException(
          "the timeout must be longer than maxWait, or a lone request always fails: " + limits);
    }
    BatchingScorer scorer = new BatchingScorer(network, limits);
    scorer.worker.start();
    return scorer;
  }

  private Thread thread(Runnable task, String name) {
    Thread thread = new Thread(task, name);
    thread.setDaemon(true);
    threads.add(thread);
    return thread;
  }

  /** Like {@link #submit(NamedTensors)}, for the input {@code features}. */
  public CompletableFuture<Tensor> submit(Tensor features) {
    return submit(NamedTensors.of(NamedTensors.FEATURES, features));
  }

  /**
   * Copies the inputs, queues them and returns at once. The future gets the answer, on the inputs'
   * device; or the error that these rows cause; or a {@link NotScoredException} at the timeout.
   * Cancelling it frees its place. It is completed on the scorer's threads, so attach slow work
   * with its {@code Async} methods.
   *
   * @throws NotScoredException if the queue is full or the scorer is closed
   * @throws DataException if the request is larger than the whole queue
   */
  public CompletableFuture<Tensor> submit(NamedTensors inputs) {
    if (inputs.rows() > limits.maxQueue()) {
      throw new DataException(
          "a request of "
              + inputs.rows()
              + " rows never fits a queue of "
              + limits.maxQueue()
              + "; divide it, or call Network.predict");
    }
    ScoringRequest request = new ScoringRequest(inputs, inputs.device());
    unanswered.add(request);
    Future<?> alarm;
    try {
      alarm =
          timer.schedule(() -> fail(request, timedOut()), limits.timeout().toNanos(), NANOSECONDS);
    } catch (RejectedExecutionException e) {
      unanswered.remove(request);
      throw new NotScoredException(Reason.CLOSED, "the scorer is closed");
    }
    var unused =
        request.answer.whenComplete(
            (output, failure) -> {
              alarm.cancel(false);
              queue.remove(request);
              unanswered.remove(request);
            });
    try {
      queue.add(request);
    } catch (NotScoredException e) {
      fail(request, e);
      throw e;
    }
    return request.answer;
  }

  /** Like {@link #predict(NamedTensors)}, for the input {@code features}. */
  public Tensor predict(Tensor features) {
    return predict(NamedTensors.of(NamedTensors.FEATURES, features));
  }

  /**
   * Submits the inputs and waits for the answer, at most until the timeout. It throws what {@link
   * Network#predict} would throw for these rows alone.
   *
   * @throws NotScoredException if the queue is full, the scorer is closed or the time is up
   */
  public Tensor predict(NamedTensors inputs) {
    CompletableFuture<Tensor> answer = submit(inputs);
    try {
      // Wait with a timeout of our own, since another request's callback may be blocking the timer
      // thread.
      return answer.get(limits.timeout().toNanos(), NANOSECONDS);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof RuntimeException failure) {
        throw failure;
      }
      throw new KindlingException("scoring failed: " + e.getCause(), e.getCause());
    } catch (TimeoutException e) {
      throw timedOut();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new NotScoredException(Reason.INTERRUPTED, "interrupted while waiting for the scorer");
    } finally {
      answer.cancel(false);
    }
  }

  private NotScoredException timedOut() {
    return new NotScoredException(
        Reason.TIMED_OUT,
        "no answer within "
            + limits.timeout().toMillis()
            + " ms; send fewer requests, or raise Batching.timeout");
  }

  /** Frees the request's place first, for a caller who reacts with another request. */
  private void fail(ScoringRequest request, Throwable failure) {
    queue.remove(request);
    request.answer.completeExceptionally(failure);
  }

  private void serve() {
    while (true) {
      try {
        List<ScoringRequest> batch = queue.take();
        if (batch.isEmpty()) {
          timer.shutdownNow();
          return;
        }
        score(batch);
      } catch (InterruptedException e) {
        // Ignore it. Only close() ends this thread, and after that take() returns without waiting.
      }
    }
  }

  /**
   * Scores a batch. If that fails it scores each half, and so on, so that only the requests at
   * fault get the error.
   */
  private void score(List<ScoringRequest> offered) {
    List<ScoringRequest> batch =
        offered.stream().filter(request -> !request.answer.isDone()).toList();
    if (batch.isEmpty()) {
      return;
    }
    List<Tensor> answers;
    try {
      answers = answers(batch);
    } catch (Throwable e) {
      if (batch.size() == 1) {
        fail(batch.get(0), e);
      } else {
        score(batch.subList(0, batch.size() / 2));
        score(batch.subList(batch.size() / 2, batch.size()));
      }
      return;
    }
    for (int i = 0; i < batch.size(); i++) {
      batch.get(i).answer.complete(answers.get(i));
    }
  }

  private List<Tensor> answers(List<ScoringRequest> batch) {
    Map<String, Tensor> joined = new LinkedHashMap<>();
    for (String name : batch.get(0).inputs.names()) {
      joined.put(
          name, Tensor.cat(batch.stream().map(request -> request.inputs.get(name)).toList(), 0));
    }
    Tensor outputs = network.predict(NamedTensors.of(joined), limits.maxBatch());
    List<Tensor> answers = new ArrayList<>();
    long start = 0;
    for (ScoringRequest request : batch) {
      answers.add(outputs.narrow(0, start, request.inputs.rows()).copy().to(request.caller));
      start += request.inputs.rows();
    }
    return answers;
  }

  /**
   * Refuses new requests, answers those that wait, and ends the scorer's threads. If that takes
   * longer than the timeout, the remaining requests fail and the scoring is interrupted. Called
   * from a future's callback, it returns at once and the rest happens after.
   */
  @Override
  public void close() {
    queue.close();
    if (threads.contains(Thread.currentThread())) {
      return;
    }
    join(worker);
    for (ScoringRequest request : unanswered) {
      fail(request, new NotScoredException(Reason.CLOSED, "the scorer closed before it answered"));
    }
    timer.shutdownNow();
    worker.interrupt();
    for (Thread thread : threads) {
      join(thread);
      if (thread.isAlive()) {
        LOG.warn("{} is still in a layer or a callback, and ends after it", thread.getName());
      }
    }
  }

  private void join(Thread thread) {
    try {
      NANOSECONDS.timedJoin(thread, limits.timeout().toNanos());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
