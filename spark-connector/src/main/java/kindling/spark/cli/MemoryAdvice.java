package kindling.spark.cli;

import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkException;

/** Tells whose heap a command exhausted, and which setting makes that heap larger. */
final class MemoryAdvice {
  private static final int MAX_CAUSES = 32;

  /** A larger heap gives no more threads, classes or direct buffers. */
  private static final Pattern FULL_HEAP =
      Pattern.compile("(?i)OutOfMemoryError(?!.*(native thread|metaspace|direct buffer))");

  /** Spark ends an executor that runs out of memory with this status. */
  private static final Pattern EXECUTOR_EXIT =
      Pattern.compile("(?i)(exited with code|exit code|exit status):? 52\\b");

  private MemoryAdvice() {}

  /** Empty where the failure has another cause. */
  static Optional<String> of(Throwable failure, SparkConf conf) {
    List<Throwable> causes =
        Stream.iterate(failure, Objects::nonNull, Throwable::getCause).limit(MAX_CAUSES).toList();
    boolean executorExited = mentions(causes, EXECUTOR_EXIT);
    if (!executorExited && !mentions(causes, FULL_HEAP)) {
      return Optional.empty();
    }
    boolean oneJvm = CommandSession.isOneJvm(conf.get("spark.master", "local"));
    boolean inTask =
        executorExited
            || causes.stream()
                .anyMatch(
                    cause ->
                        cause instanceof SparkException
                            || String.valueOf(cause.getMessage()).startsWith("a worker failed"));
    boolean submitted = conf.contains("spark.submit.deployMode");
    if (inTask && !oneJvm) {
      return Optional.of(
          advice(
              "an executor's heap",
              conf.getSizeAsMb("spark.executor.memory", "1g"),
              submitted
                  ? "spark-submit --executor-memory "
                  : "JDK_JAVA_OPTIONS=-Dspark.executor.memory="));
    }
    return Optional.of(
        advice(
            oneJvm ? "the driver's heap, which a local master's tasks share," : "the driver's heap",
            Runtime.getRuntime().maxMemory() >> 20,
            submitted ? "spark-submit --driver-memory " : "JDK_JAVA_OPTIONS=-Xmx"));
  }

  private static boolean mentions(List<Throwable> causes, Pattern pattern) {
    return causes.stream().anyMatch(cause -> pattern.matcher(cause.toString()).find());
  }

  private static String advice(String heap, long mebibytes, String setting) {
    long twiceInGibibytes = (2 * mebibytes + 1023) / 1024;
    return "out of memory: "
        + heap
        + " is full at "
        + mebibytes
        + " MiB; give it more, as with "
        + setting
        + twiceInGibibytes
        + "g";
  }
}
