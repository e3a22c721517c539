package kindling.benchmarks;

import java.lang.management.ManagementFactory;
import java.util.List;
import kindling.DType;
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

  @Option(
      names = "--precision",
      paramLabel = "DTYPE",
      description = "f32, or bf16 for mixed precision. Default: f32.")
  String precision = "f32";

  @Mixin final Target target = new Target();

  /** Whether batch norm sees the whole batch, as it does in PyTorch. */
  boolean inOneShard;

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
    if (!List.of("f32", "bf16").contains(precision)) {
      throw new KindlingException("--precision must be f32 or bf16, not \"" + precision + "\"");
    }
    result.add("precision", precision);
    DType dtype = precision.equals("f32") ? DType.F32 : DType.BF16;
    TimedFit fit =
        (steps == null ? usual : usual.timing(steps))
            .with(trainer -> (inOneShard ? trainer.shards(1) : trainer).precision(dtype));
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
