package kindling.standin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.condition.OS;

/** The environment in which another process finds the stand-in as its driver. */
public final class StandIn {
  static final String COUNTS = "STAND_IN_COUNTS";

  /** When this variable is set, a machine that cannot build the stand-in fails its tests. */
  private static final String REQUIRED = "STAND_IN_REQUIRED";

  // Tests run in their module's folder.
  private static final Path BUILD = Path.of("../core/src/test/cuda/build");

  private static String library;

  private final Map<String, String> environment;

  private StandIn(Map<String, String> environment) {
    this.environment = Map.copyOf(environment);
  }

  /**
   * One device, with the counts of calls kept under {@code folder}. Builds the library if it is
   * stale, and skips the test on a machine that cannot.
   */
  public static StandIn in(Path folder) {
    Optional<String> obstacle = obstacle();
    if (obstacle.isPresent()) {
      return System.getenv(REQUIRED) == null ? abort(obstacle.get()) : fail(obstacle.get());
    }
    try {
      String inherited = System.getenv("LD_LIBRARY_PATH");
      String path = library(folder) + (inherited == null ? "" : File.pathSeparator + inherited);
      Path counts = Files.createTempDirectory(folder, "counts").toAbsolutePath();
      return new StandIn(Map.of("LD_LIBRARY_PATH", path, COUNTS, counts.toString()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("interrupted while building the stand-in", e);
    }
  }

  public StandIn devices(int count) {
    return with("STAND_IN_DEVICES", count);
  }

  public StandIn capability(int timesTen) {
    return with("STAND_IN_CAPABILITY", timesTen);
  }

  public StandIn multiprocessors(int count) {
    return with("STAND_IN_MULTIPROCESSORS", count);
  }

  public StandIn megabytes(int ofEachDevice) {
    return with("STAND_IN_MEGABYTES", ofEachDevice);
  }

  /** Whether a card serves one process at a time, as far as its attributes say. */
  public StandIn exclusive(boolean on) {
    return with("STAND_IN_EXCLUSIVE", on ? 1 : 0);
  }

  /** Whether calls are only counted, and no kernel runs. */
  public StandIn dry(boolean on) {
    return with("STAND_IN_DRY", on ? 1 : 0);
  }

  public StandIn driverVersion(int version) {
    return with("STAND_IN_DRIVER_VERSION", version);
  }

  /** The variables to add to a process's own. */
  public Map<String, String> environment() {
    return environment;
  }

  /** By process id, the calls of each process that has started the driver in this environment. */
  public Map<Long, Calls> calls(int device) {
    return Calls.read(Path.of(environment.get(COUNTS)), device);
  }

  private StandIn with(String name, int value) {
    Map<String, String> changed = new HashMap<>(environment);
    changed.put(name, Integer.toString(value));
    return new StandIn(changed);
  }

  private static Optional<String> obstacle() {
    if (!OS.LINUX.isCurrentOs() || !System.getProperty("os.arch").equals("amd64")) {
      return Optional.of("the stand-in for the CUDA driver runs only on x86-64 Linux");
    }
    boolean hasCompiler =
        Arrays.stream(System.getenv("PATH").split(File.pathSeparator))
            .anyMatch(folder -> Files.isExecutable(Path.of(folder, "g++")));
    return hasCompiler
        ? Optional.empty()
        : Optional.of("the stand-in for the CUDA driver needs g++ on the PATH");
  }

  private static synchronized String library(Path scratch)
      throws IOException, InterruptedException {
    if (library == null) {
      Path log = Files.createTempFile(scratch, "build", ".log");
      Process build = new ProcessBuilder(BUILD.toString()).redirectError(log.toFile()).start();
      try {
        assertTrue(build.waitFor(10, TimeUnit.MINUTES), "the stand-in took too long to build");
        assertEquals(0, build.exitValue(), "the stand-in did not build:\n" + Files.readString(log));
        library = new String(build.getInputStream().readAllBytes(), UTF_8).strip();
      } finally {
        build.destroy();
      }
    }
    return library;
  }
}
