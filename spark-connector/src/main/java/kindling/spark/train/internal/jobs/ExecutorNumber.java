package kindling.spark.train.internal.jobs;

import kindling.internal.Seeds;
import org.apache.spark.SparkEnv;

/** Names an executor by a number, which fits a message better than Spark's text. */
public final class ExecutorNumber {
  private ExecutorNumber() {}

  public static long current() {
    return of(SparkEnv.get().executorId());
  }

  static long of(String id) {
    return Seeds.derive(0, id);
  }
}
