package kindling.spark.train.internal.jobs;

import java.io.Serializable;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Optional;
import org.apache.spark.FutureAction;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import scala.Function1;
import scala.Option;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;
import scala.concurrent.ExecutionContext;
import scala.jdk.javaapi.CollectionConverters;
import scala.runtime.BoxedUnit;

/**
 * A Spark job that stays active and takes no task slot, so that it can be cancelled.
 *
 * <p>Spark documents no such job, and no other way to learn of a cancellation: it reports none for
 * a group without active jobs, it ends a job of no partitions at once, and it gives a slot to any
 * other. So this class rests on how the scheduler reads a job's list of partitions, and no other
 * class does. {@code bin/check-spark} tests it on each version of Spark. A scheduler that read the
 * list another way would run one empty task, and a fit would then see only the cancellation of its
 * ordinary jobs.
 */
final class PlaceholderJob {
  private static final String WITHDRAWN = "because Kindling no longer needs this placeholder";

  private record NoWork() implements Function1<Iterator<Integer>, Integer>, Serializable {
    @Override
    public Integer apply(Iterator<Integer> rows) {
      return 0;
    }
  }

  private final SparkContext context;
  private final FutureAction<?> job;

  /**
   * Submits the job with this thread's job group and tags.
   *
   * @param onEnd is called on the scheduler's thread, and must not block
   */
  PlaceholderJob(SparkContext context, Runnable onEnd) {
    this.context = context;
    try (JobLabel ignored = new JobLabel(context, "Kindling: watching for cancellation")) {
      RDD<Integer> rdd =
          JavaSparkContext.fromSparkContext(context).parallelize(List.of(0), 1).rdd();
      job =
          context.submitJob(
              rdd, new NoWork(), awaitedButNotRun(), (index, result) -> BoxedUnit.UNIT, () -> 0);
    }
    job.onComplete(
        result -> {
          onEnd.run();
          return BoxedUnit.UNIT;
        },
        ExecutionContext.parasitic$.MODULE$);
  }

  /**
   * The scheduler waits for as many results as this list's size, which is one. It makes tasks from
   * the list's array, which is empty.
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

  boolean hasEnded() {
    return job.isCompleted();
  }

  /** Spark's error, once anything but {@link #withdraw} has cancelled the job. */
  Optional<Throwable> cancellation() {
    return hasEnded() && job.value().get().isFailure()
        ? Optional.of(job.value().get().failed().get())
            .filter(error -> !String.valueOf(error.getMessage()).contains(WITHDRAWN))
        : Optional.empty();
  }

  /** Ends the job soon. A cancellation that the scheduler already has still counts. */
  void withdraw() {
    if (!hasEnded() && !context.isStopped()) {
      job.cancel(Option.apply(WITHDRAWN));
    }
  }
}
