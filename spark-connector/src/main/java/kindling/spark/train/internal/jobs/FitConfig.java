package kindling.spark.train.internal.jobs;

import java.io.Serializable;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import kindling.KindlingException;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;

/**
 * What a fit reads from Spark's configuration. None of it changes the weights, except that the task
 * slots are the default shard count.
 *
 * @param timeout how long a fit waits without any progress
 * @param stepDeadline how long a worker may keep others waiting before its shards are assigned
 *     again
 * @param idleTimeout how long a worker that hears nothing from the driver holds its slot
 * @param aggregatorBytes how much of gradients, and of weights, the driver holds in transit
 * @param gpuReserve the share of a GPU's memory that must stay available for a shard to be kept
 *     there
 * @param socket whether the fit may open ports of its own
 * @param port the first that it tries, or zero for any
 * @param peers whether executors may exchange among themselves
 * @param simulated whether each task fetches weights and sends gradients by itself, as if it had an
 *     executor of its own
 */
public record FitConfig(
    boolean local,
    int taskSlots,
    Duration timeout,
    Duration stepDeadline,
    Duration idleTimeout,
    long aggregatorBytes,
    double gpuReserve,
    boolean socket,
    int port,
    boolean peers,
    boolean simulated,
    FitClock clock)
    implements Serializable {
  public static final String TIMEOUT = "spark.kindling.timeout";
  private static final String PORT = "spark.kindling.port";
  private static final String GPU_RESERVE = "spark.kindling.gpuReserve";

  /**
   * Below the smallest message limit that Spark accepts. With its header, such a chunk fills a
   * buffer of 256 KiB, which stays in the second-level cache and is no humongous object for the
   * collector.
   */
  private static final int NETWORK_CHUNK_BYTES = 248 << 10;

  private static final Pattern LOCAL = Pattern.compile("local(?:\\[\\s*(\\d+|\\*)[^]]*])?");
  private static final Pattern LOCAL_CLUSTER =
      Pattern.compile("local-cluster\\[\\s*(\\d+)\\s*,\\s*(\\d+).*");

  /** A session's own settings go before its context's. */
  public static FitConfig of(SparkSession session, FitClock clock) {
    SparkConf conf = session.sparkContext().getConf();
    scala.jdk.javaapi.CollectionConverters.asJava(session.conf().getAll())
        .forEach(
            (key, value) -> {
              if (key.startsWith("spark.kindling.")) {
                conf.set(key, value);
              }
            });
    return of(conf, session.sparkContext(), clock);
  }

  public static FitConfig of(SparkContext context, FitClock clock) {
    scala.Option<SparkSession> session =
        SparkSession.getActiveSession().orElse(SparkSession::getDefaultSession);
    return session.exists(active -> active.sparkContext().equals(context))
        ? of(session.get(), clock)
        : of(context.getConf(), context, clock);
  }

  private static FitConfig of(SparkConf conf, SparkContext context, FitClock clock) {
    // The tracker lists the driver too.
    int executors = context.statusTracker().getExecutorInfos().length - 1;
    return of(conf, context.defaultParallelism(), Math.max(1, executors), clock);
  }

  public static FitConfig of(
      SparkConf conf, int registeredCores, int registeredExecutors, FitClock clock) {
    return new FitConfig(
        LOCAL.matcher(conf.get("spark.master", "")).matches(),
        taskSlots(conf, registeredCores, registeredExecutors),
        duration(conf, TIMEOUT, "10min"),
        duration(conf, "spark.kindling.stepDeadline", "30s"),
        duration(conf, "spark.kindling.idleTimeout", "5s"),
        conf.getSizeAsBytes("spark.kindling.aggregatorBytes", "64m"),
        gpuReserve(conf),
        conf.getBoolean("spark.kindling.socket", true),
        port(conf),
        conf.getBoolean("spark.kindling.peers", true),
        conf.getBoolean("spark.kindling.simulateExecutors", false),
        clock);
  }

  /** How many of a job's tasks can be expected to run at once. */
  public int workers(int tasks) {
    return Math.min(tasks, taskSlots);
  }

  /** Whether the workers are in the driver's JVM and use its arrays. */
  public boolean sharesMemory() {
    return local && !simulated;
  }

  /** In local mode a message copies nothing, so a few large ones cost less than many small ones. */
  public long chunkBytes() {
    return Math.max(NETWORK_CHUNK_BYTES, sharesMemory() ? aggregatorBytes / 4 : 0);
  }

  /** How often a worker in a long validation reports: well within every limit on waiting. */
  public Duration heartbeatInterval() {
    return Duration.ofNanos(
        Math.min(TimeUnit.NANOSECONDS.convert(stepDeadline), shorterTimeout()) / 8);
  }

  /** In nanoseconds. Each step asks for the intervals, and a Duration divides with BigDecimal. */
  private long shorterTimeout() {
    return Math.min(
        TimeUnit.NANOSECONDS.convert(timeout), TimeUnit.NANOSECONDS.convert(idleTimeout));
  }

  /**
   * How often the driver lets waiting workers hear from it, and has executors show that they run.
   */
  public Duration probeInterval() {
    return Duration.ofNanos(
        Math.min(TimeUnit.NANOSECONDS.convert(stepDeadline) / 2, shorterTimeout()) / 4);
  }

  /** A bare number counts seconds, as in Spark's own timeouts. */
  private static Duration duration(SparkConf conf, String key, String otherwise) {
    String text = conf.get(key, otherwise).trim();
    long millis = conf.getTimeAsMs(key, otherwise) * (text.matches("\\d+") ? 1000 : 1);
    if (millis <= 0) {
      throw new KindlingException(key + " must be at least 1ms, not " + text);
    }
    return Duration.ofMillis(millis);
  }

  private static int port(SparkConf conf) {
    String text = conf.get(PORT, "0").trim();
    int port = text.matches("\\d{1,5}") ? Integer.parseInt(text) : -1;
    if (port != 0 && (port < 1024 || port > 65535)) {
      throw new KindlingException(PORT + " must be from 1024 to 65535, or 0 for any, not " + text);
    }
    return port;
  }

  private static double gpuReserve(SparkConf conf) {
    String text = conf.get(GPU_RESERVE, "0.5").trim();
    if (!text.matches("0?\\.\\d+|0|1(\\.0+)?")) {
      throw new KindlingException(GPU_RESERVE + " must be a number from 0 to 1, not " + text);
    }
    return Double.parseDouble(text);
  }

  /** Taken from the settings where they suffice, because executors register late. */
  private static int taskSlots(SparkConf conf, int registeredCores, int registeredExecutors) {
    double taskCpus = conf.getDouble("spark.task.cpus", 1);
    String master = conf.get("spark.master", "");
    Matcher local = LOCAL.matcher(master);
    Matcher cluster = LOCAL_CLUSTER.matcher(master);
    int executors = conf.getInt("spark.executor.instances", 0);
    if (conf.getBoolean("spark.dynamicAllocation.enabled", false)) {
      executors = conf.getInt("spark.dynamicAllocation.maxExecutors", executors);
    }
    boolean standalone = master.startsWith("spark://");
    int executorCores = conf.getInt("spark.executor.cores", standalone ? 0 : 1);
    double gpuSlots = gpuSlots(conf);
    double slots;
    if (local.matches()) {
      String threads = Objects.requireNonNullElse(local.group(1), "1");
      slots =
          (threads.equals("*")
                  ? Runtime.getRuntime().availableProcessors()
                  : Integer.parseInt(threads))
              / taskCpus;
    } else if (cluster.matches()) {
      slots =
          Integer.parseInt(cluster.group(1))
              * Math.min(gpuSlots, Math.floor(Integer.parseInt(cluster.group(2)) / taskCpus));
    } else if (standalone && conf.contains("spark.cores.max")) {
      int cores = conf.getInt("spark.cores.max", 0);
      int expected = executorCores > 0 ? Math.max(1, cores / executorCores) : registeredExecutors;
      slots = Math.min(cores / taskCpus, expected * gpuSlots);
    } else if (executors > 0 && executorCores > 0) {
      slots = executors * Math.min(gpuSlots, Math.floor(executorCores / taskCpus));
    } else {
      slots = Math.min(registeredCores / taskCpus, registeredExecutors * gpuSlots);
    }
    return Math.max(1, (int) slots);
  }

  /** How many tasks one executor's GPUs admit. A task's fraction never spans two GPUs. */
  private static double gpuSlots(SparkConf conf) {
    double perTask = conf.getDouble("spark.task.resource.gpu.amount", 0);
    double gpus = conf.getDouble("spark.executor.resource.gpu.amount", 0);
    if (perTask <= 0) {
      return Double.POSITIVE_INFINITY;
    }
    return perTask < 1 ? gpus * Math.floor(1 / perTask) : Math.floor(gpus / perTask);
  }
}
