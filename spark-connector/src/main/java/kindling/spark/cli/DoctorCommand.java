package kindling.spark.cli;

import java.io.PrintWriter;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import kindling.Device;
import kindling.DeviceException;
import kindling.backend.cpu.simd.Provider;
import kindling.backend.cpu.threads.Threads;
import kindling.backend.cuda.Card;
import kindling.backend.cuda.Cuda;
import kindling.spark.internal.MessageText;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** Reports what this JVM gives Kindling, and checks the kernels against plain loops. */
@Command(name = "doctor", description = "Show the JDK, Spark, kernels and GPUs, and check them.")
final class DoctorCommand implements Callable<Integer> {
  // Large enough to fill the widest register tile, and odd, to leave a remainder on each side.
  private static final int ROWS = 13;
  private static final int INNER = 37;
  private static final int COLUMNS = 71;

  private static final double TOLERANCE = 1e-4;

  @Spec
  @SuppressWarnings("NullAway.Init") // Set by picocli.
  CommandSpec spec;

  @Override
  public Integer call() {
    PrintWriter out = spec.commandLine().getOut();
    line(out, "Kindling", Main.version());
    line(out, "JDK", Runtime.version() + ", " + System.getProperty("java.vm.name"));
    line(out, "Spark", org.apache.spark.package$.MODULE$.SPARK_VERSION());
    line(out, "kernels", kernels());
    line(out, "vectors", Provider.isVector() ? Provider.VECTOR_BITS + " bits" : "none");
    line(out, "FMA", Provider.hasFma() ? "yes" : "no, so the kernels are very slow");
    line(out, "threads", Integer.toString(Threads.limit()));
    boolean holds = checkKernels(out, Device.CPU);
    List<Card> cards = Cuda.cards();
    if (cards.isEmpty()) {
      line(out, "GPU", "none: " + Cuda.problem().orElseThrow());
    }
    for (Card card : cards) {
      line(out, "GPU", describe(card));
      try {
        holds &= checkKernels(out, card.device());
      } catch (DeviceException e) {
        line(out, "product", "FAILED: " + e.getMessage());
        holds = false;
      }
    }
    return holds ? ExitCode.OK : ExitCode.SOFTWARE;
  }

  private static String describe(Card card) {
    return String.format(
        Locale.ROOT,
        "%s, %s, compute capability %d.%d, %s, %,d MiB",
        card.device(),
        card.name(),
        card.capability() / 10,
        card.capability() % 10,
        MessageText.counted(card.multiprocessors(), "multiprocessor"),
        card.bytes() >> 20);
  }

  private static boolean checkKernels(PrintWriter out, Device device) {
    Rng rng = Rng.of(7);
    Tensor x = Tensor.randn(rng, ROWS, INNER);
    Tensor weight = Tensor.randn(rng, INNER, COLUMNS).requireGrad();
    Tensor upstream = Tensor.randn(rng, ROWS, COLUMNS);
    Tensor product = x.to(device).matmul(weight.to(device));
    boolean productHolds = check(out, "product", product, x, weight);
    product.backward(upstream.to(device));
    boolean gradientHolds = check(out, "gradient", weight.grad(), x.t(), upstream);
    return productHolds && gradientHolds;
  }

  private static String kernels() {
    if (Provider.isVector()) {
      return "Vector API";
    }
    return ModuleLayer.boot().findModule("jdk.incubator.vector").isPresent()
        ? "scalar: this processor's vectors are too narrow"
        : "scalar: for faster ones, start the JVM with --add-modules=jdk.incubator.vector";
  }

  /** Reports whether {@code found} is the product of {@code a} and {@code b}. */
  static boolean check(PrintWriter out, String what, Tensor found, Tensor a, Tensor b) {
    double[] left = a.toDoubleArray();
    double[] right = b.toDoubleArray();
    double[] values = found.toDoubleArray();
    int inner = (int) b.size(0);
    int columns = (int) b.size(1);
    double worst = 0;
    for (int i = 0; i < values.length; i++) {
      double expected = 0;
      for (int k = 0; k < inner; k++) {
        expected += left[i / columns * inner + k] * right[k * columns + i % columns];
      }
      worst = Math.max(worst, Math.abs(values[i] - expected));
    }
    boolean holds = worst <= TOLERANCE;
    String shapes = Arrays.toString(a.shape()) + " x " + Arrays.toString(b.shape());
    line(
        out,
        what,
        holds
            ? "ok: " + shapes + " matches plain loops"
            : "WRONG: " + shapes + " is off by " + worst);
    return holds;
  }

  private static void line(PrintWriter out, String name, String value) {
    out.printf("%-9s %s%n", name, value);
  }
}
