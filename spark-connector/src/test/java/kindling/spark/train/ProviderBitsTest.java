package kindling.spark.train;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import kindling.backend.cpu.simd.Provider;
import kindling.spark.Sessions;
import kindling.train.Trainer;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A fit on Spark in a JVM with other kernels gives the bits of this JVM's local trainer. */
@Tag("jvms")
class ProviderBitsTest {
  private static final Fits DATA = Fits.of(600);
  private static final Trainer TRAINER = Fits.trainer().batchSize(100).shards(3).epochs(3);

  /** The other JVM: writes its vector width and its weights to a file. */
  static final class Child {
    public static void main(String[] arguments) throws IOException {
      try (SparkSession spark = Sessions.of("local[2]")) {
        float[] weights =
            Fits.onSpark(SparkTrainer.of(TRAINER), Fits.network(), DATA.frame(spark, 5));
        Files.write(
            Path.of(arguments[0]),
            List.of(Integer.toString(Provider.VECTOR_BITS), Arrays.toString(weights)));
      }
    }

    private Child() {}
  }

  @ParameterizedTest
  @ValueSource(ints = {128, 0})
  void theBitsDoNotDependOnTheVectorWidth(int bits, @TempDir Path folder) throws Exception {
    List<String> command =
        new ArrayList<>(
            List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()));
    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        .filter(flag -> flag.startsWith("--add-opens"))
        .forEach(command::add);
    if (bits > 0) {
      command.addAll(
          List.of("--add-modules=jdk.incubator.vector", "-XX:MaxVectorSize=" + bits / 8));
    } else {
      // The other JVM keeps the compiler that turns vector code into instructions.
      command.add(Sessions.QUICK_START);
    }
    Path result = folder.resolve("result");
    Path log = folder.resolve("log");
    command.addAll(
        List.of(
            "-cp",
            System.getProperty("java.class.path"),
            Child.class.getName(),
            result.toString()));
    Process child =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
    try {
      assertTrue(child.waitFor(3, TimeUnit.MINUTES));
    } finally {
      child.destroyForcibly();
    }
    assertEquals(0, child.exitValue(), Files.readString(log));
    assertEquals(
        List.of(Integer.toString(bits), Arrays.toString(DATA.local(TRAINER, Fits.network()))),
        Files.readAllLines(result));
    assertEquals(bits == 0, Files.readString(log).contains("--add-modules=jdk.incubator.vector"));
  }
}
