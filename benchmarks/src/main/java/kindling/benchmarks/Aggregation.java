package kindling.benchmarks;

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import kindling.KindlingException;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.train.SparkTrainer;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.train.Timing;
import kindling.train.Trainer;
import kindling.train.Training;
import org.apache.spark.sql.SparkSession;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "aggregator",
    description =
        "Measures the driver in a star of many simulated executors: tasks in two executor JVMs that each fetch their own"
            + " weights and send their own gradients. Each computes one row.")
final class Aggregation implements Runnable {
  private static final int LAYERS = 4;
  private static final int WARM_UP = 10;
  private static final int SAMPLED_STEPS = 3;

  @Option(names = "--workers", description = "An even number. Default: 64.")
  int workers = 64;

  @Option(names = "--parameters", description = "Roughly. Default: 1,000,000.")
  long parameters = 1_000_000;

  @Option(names = "--steps", description = "Timed steps. Default: 10.")
  int steps = 10;

  @Override
  public void run() {
    if (workers < 2 || workers % 2 != 0 || parameters < LAYERS || steps < 1) {
      throw new KindlingException(
          "--workers must be even and at least 2, --parameters at least 4 and --steps at least 1");
    }
    long width = Math.round(Math.sqrt((double) parameters / LAYERS));
    Network network =
        Network.of(
            0,
            Stream.generate(() -> Layers.linear(width, width)).limit(LAYERS).toArray(Layer[]::new));
    // Weights, gradients and chunks in transit for each of an executor's tasks.
    long megabytes = 1024 + workers / 2 * ((parameters * Float.BYTES * 4) >> 20);
    Result result = new Result("aggregator");
    result.add("workers", workers).add("parameters", LAYERS * width * (width + 1));
    new BenchSession(
            "local-cluster[2," + workers / 2 + "," + megabytes + "]",
            Map.of(
                "spark.executor.memory", megabytes + "m",
                "spark.kindling.simulateExecutors", "true",
                "spark.kindling.peers", "false",
                "spark.kindling.idleTimeout", "1min"))
        .run(result, spark -> train(spark, network, width, result));
    result.print();
  }

  private void train(SparkSession spark, Network network, long width, Result result) {
    DistributedTensor rows = DistributedTensor.of(spark, Tensor.randn(Rng.of(1), workers, width));
    Trainer trainer =
        Trainer.of(Loss.mse(), Optimizer.adam(1e-4))
            .batchSize(workers)
            .shards(workers)
            .epochs(Integer.MAX_VALUE);
    try (Training training = SparkTrainer.of(trainer).start(network, rows, rows)) {
      long whole =
          2L * workers * network.parameters().values().stream().mapToLong(Tensor::nbytes).sum();
      for (int warm = 0; warm < WARM_UP; ) {
        if (training.trainStep().timing().bytesSent() >= whole) {
          warm++;
        } else if (training.steps() > 100 * WARM_UP) {
          throw new KindlingException("not all of the " + workers + " workers have started");
        }
      }
      time(training, result);
      result.add("driver_peak_live_heap_mb", peakLiveHeap(training) >> 20);
    }
  }

  private void time(Training training, Result result) {
    OperatingSystemMXBean process =
        ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    long processStart = process.getProcessCpuTime();
    long threadStart = threads.getCurrentThreadCpuTime();
    List<Timing> timings =
        Stream.generate(() -> training.trainStep().timing()).limit(steps).toList();
    double millis = 1e6 * steps;
    result
        .add(
            "step_ms", timings.stream().mapToLong(step -> step.total().toNanos()).sum() / millis, 1)
        .add(
            "update_ms",
            timings.stream().mapToLong(step -> step.update().toNanos()).sum() / millis,
            1)
        .add(
            "aggregator_thread_cpu_ms",
            (threads.getCurrentThreadCpuTime() - threadStart) / millis,
            1)
        .add("driver_cpu_ms", (process.getProcessCpuTime() - processStart) / millis, 1)
        .add("bytes_per_step", timings.stream().mapToLong(Timing::bytesSent).sum() / steps);
  }

  /**
   * The most that is left by any of the full collections that are made, ten a second, during some
   * steps.
   */
  private static long peakLiveHeap(Training training) {
    AtomicLong peak = new AtomicLong();
    Runnable sample =
        () -> {
          System.gc();
          long live =
              ManagementFactory.getMemoryPoolMXBeans().stream()
                  .filter(pool -> pool.getCollectionUsage() != null)
                  .mapToLong(pool -> pool.getCollectionUsage().getUsed())
                  .sum();
          peak.accumulateAndGet(live, Math::max);
        };
    ScheduledExecutorService sampler = Executors.newSingleThreadScheduledExecutor();
    try {
      Future<?> unused = sampler.scheduleWithFixedDelay(sample, 0, 100, TimeUnit.MILLISECONDS);
      for (int step = 0; step < SAMPLED_STEPS; step++) {
        training.trainStep();
      }
    } finally {
      sampler.shutdownNow();
    }
    sample.run();
    return peak.get();
  }
}
