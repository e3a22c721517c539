package kindling.spark.train;

import java.io.Serializable;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.spark.FutureAction;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.jspecify.annotations.Nullable;
import scala.Function1;
import scala.Option;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;
import scala.concurrent.ExecutionContext;
import scala.jdk.javaapi.CollectionConverters;
import scala.runtime.BoxedUnit;

/**
 * A Spark job without tasks, for the times when a fit runs no other. Spark cancels only the jobs
 * that a group has at that moment, so a fit with none would miss its cancellation.
 */
final class Sentinel {
  private static final String WITHDRAWN = "because Kindling no longer needs this placeholder";
  private static final long WITHDRAWAL_MILLIS = 2000;

  private record Post(FutureAction<?> job, CompletableFuture<Void> end) {}

  private record Nothing() implements Function1<Iterator<Integer>, Integer>, Serializable {
    @Override
    public Integer apply(Iterator<Integer> rows) {
      return 0;
    }
  }

  private final SparkContext context;
  private Properties caller = new Properties();
  private @Nullable Post post;

  /** Ends of withdrawn jobs that the scheduler has not come to. A cancellation may be ahead. */
  private final List<CompletableFuture<Void>> unsettled = new ArrayList<>();

  Sentinel(SparkContext context) {
    this.context = context;
  }

  /** The job will have this thread's job group and tags, whichever thread posts it. */
  synchronized void followThisThread() {
    caller = (Properties) context.getLocalProperties().clone();
  }

  /** Does nothing if it is posted already. */
  synchronized void post(String doing) {
    if (post != null || context.isStopped()) {
      return;
    }
    Properties own = context.getLocalProperties();
    context.setLocalProperties((Properties) caller.clone());
    try (JobLabel ignored = new JobLabel(context, "Kindling: " + doing)) {
      RDD<Integer> rdd =
          JavaSparkContext.fromSparkContext(context).parallelize(List.of(0), 1).rdd();
      FutureAction<?> job =
          context.submitJob(
              rdd, new Nothing(), awaitedButNotRun(), (index, result) -> BoxedUnit.UNIT, () -> 0);
      CompletableFuture<Void> end = new CompletableFuture<>();
      job.onComplete(
          result ->
              result.isSuccess()
                  ? end.complete(null)
                  : end.completeExceptionally(result.failed().get()),
          ExecutionContext.parasitic$.MODULE$);
      post = new Post(job, end);
    } finally {
      context.setLocalProperties(own);
    }
  }

  /**
   * Spark ends a job of no partitions at once, and gives a slot to any other. So this list counts
   * one partition, and has none in the array that the scheduler makes tasks from. A scheduler that
   * read it another way would run one empty task.
   */
  @SuppressWarnings("unchecked")
  private static Seq<Object> awaitedButNotRun() {
    Seq<Object> one = CollectionConverters.asScala(List.<Object>of(0)).toList();
    return (Seq<Object>)
        Proxy.newProxyInstance(
            Seq.class.getClassLoader(),
            new Class<?>[] {Seq.class},
            (list, method, arguments) ->
                method.getName().equals("toArray") ? new int[0] : method.invoke(one, arguments));
  }

  /** Throws, once, if a job has been cancelled. */
  synchronized void check() {
    if (post != null && post.end().isCompletedExceptionally()) {
      withdraw();
    } else {
      settle(0);
    }
  }

  /** Ends the job, and throws if a cancellation came first. */
  synchronized void withdraw() {
    Post ending = post;
    dismiss();
    if (ending != null) {
      unsettled.add(ending.end());
    }
    settle(ending == null ? 0 : WITHDRAWAL_MILLIS);
  }

  private void settle(long patienceMillis) {
    while (!unsettled.isEmpty()) {
      try {
        unsettled.get(0).get(patienceMillis, TimeUnit.MILLISECONDS);
      } catch (ExecutionException e) {
        if (!String.valueOf(e.getMessage()).contains(WITHDRAWN)) {
          unsettled.clear();
          throw Failures.ofJob("the fit", Objects.requireNonNullElse(e.getCause(), e));
        }
      } catch (InterruptedException e) {
        throw Failures.interrupted(e);
      } catch (TimeoutException e) {
        // The scheduler is behind with its events, so a later check must tell.
        return;
      }
      unsettled.remove(0);
    }
  }

  /** Ends the job, whatever has become of it. */
  synchronized void dismiss() {
    if (post != null && !post.end().isDone() && !context.isStopped()) {
      post.job().cancel(Option.apply(WITHDRAWN));
    }
    post = null;
  }
}
