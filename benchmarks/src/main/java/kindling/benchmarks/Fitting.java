package kindling.benchmarks;

import java.lang.management.ManagementFactory;
import kindling.Device;
import kindling.KindlingException;
import kindling.nn.Network;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * Where a training workload runs, and for how long. It names no class of Spark's, so that a local
 * run needs none.
 */
final class Fitting {
  @Option(
      names = "--master",
      paramLabel = "MASTER",
      description = "Spark's master. Default: local[2], or no Spark if --device is given.")
  @Nullable String master;

  @Option(
      names = "--steps",
      paramLabel = "N",
      description = "Time this many steps after the warm-up. Default: the workload's own number.")
  @Nullable Long steps;

  @Mixin final Target target = new Target();

  boolean isLocal() {
    return master == null && target.isChosen();
  }

  /** On a GPU the host's code sets the pace, and the JIT needs thousands of steps to compile it. */
  boolean needsLongWarmUp() {
    return isLocal() && target.device().isCuda();
  }

  void run(Network network, LabelledRows examples, TimedFit usual, Result result) {
    if (steps != null && steps < 1) {
      throw new KindlingException("--steps must be at least 1, not " + steps);
    }
    TimedFit fit = steps == null ? usual : usual.timing(steps);
    Device device = target.device();
    if (isLocal()) {
      Tensor features = examples.features();
      fit.run(
          network,
          trainer -> trainer.device(device).fit(network, features, examples.labels()),
          /* oneJvm= */ true,
          result);
    } else {
      new BenchSession(master == null ? "local[2]" : master)
          .train(network, examples, device, fit, result);
    }
  }

  static void print(Result result) {
    result.add("job_seconds", secondsSinceLaunch(), 1).print();
  }

  static double secondsSinceLaunch() {
    return ManagementFactory.getRuntimeMXBean().getUptime() / 1e3;
  }
}
