package kindling.standin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectUniqueId;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/**
 * A JVM on the stand-in. It reads the id of a test from each line of its input, runs the test, and
 * ends what it prints with a verdict.
 */
final class ChildJvm implements AutoCloseable {
  private static final String MARK = "kindling.standin.child";
  private static final String PASSED = MARK + " passed";
  private static final String SKIPPED = MARK + " skipped";
  private static final String FAILED = MARK + " failed";
  private static final int MINUTES_FOR_A_TEST = 5;

  private final Process process;
  private final PrintWriter requests;
  private final BufferedReader output;

  private ChildJvm(Process process) {
    this.process = process;
    this.requests = new PrintWriter(process.outputWriter(UTF_8), true);
    this.output = process.inputReader(UTF_8);
  }

  static boolean isThisOne() {
    return Boolean.getBoolean(MARK);
  }

  static ChildJvm start(OnStandIn settings) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        // A debugger's port is taken.
        .filter(flag -> !flag.startsWith("-agentlib:jdwp"))
        .forEach(command::add);
    System.getProperties().stringPropertyNames().stream()
        .filter(name -> name.startsWith("kindling."))
        .forEach(name -> command.add("-D" + name + "=" + System.getProperty(name)));
    for (String property : settings.properties()) {
      command.add("-D" + property);
    }
    command.addAll(List.of(settings.flags()));
    command.add("-D" + MARK + "=true");
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), ChildJvm.class.getName()));
    try {
      StandIn standIn =
          StandIn.in(Files.createDirectories(Path.of("target", "stand-in-runs")))
              .devices(settings.devices())
              .capability(settings.capability())
              .multiprocessors(settings.multiprocessors())
              .megabytes(settings.megabytes())
              .exclusive(settings.exclusive())
              .dry(settings.dry())
              .driverVersion(settings.driverVersion());
      ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
      builder.environment().putAll(standIn.environment());
      return new ChildJvm(builder.start());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns, skips or fails as the test did. A failure has all that the test printed. */
  void run(String testId) throws IOException {
    CompletableFuture<Void> limit =
        CompletableFuture.runAsync(
            this::kill, CompletableFuture.delayedExecutor(MINUTES_FOR_A_TEST, TimeUnit.MINUTES));
    try {
      requests.println(testId);
      StringBuilder printed = new StringBuilder();
      for (String line = output.readLine(); line != null; line = output.readLine()) {
        switch (line) {
          case PASSED -> {
            System.out.print(printed.toString().stripTrailing().indent(0));
            return;
          }
          case SKIPPED -> abort("skipped on the stand-in\n" + printed);
          case FAILED -> fail(printed.toString());
          default -> printed.append(line).append('\n');
        }
      }
      fail("the test's JVM died, or took over " + MINUTES_FOR_A_TEST + " minutes:\n" + printed);
    } finally {
      limit.cancel(false);
    }
  }

  @Override
  public void close() {
    requests.close();
    process.onExit().completeOnTimeout(process, 30, TimeUnit.SECONDS).join();
    kill();
  }

  private void kill() {
    process.descendants().forEach(ProcessHandle::destroyForcibly);
    process.toHandle().destroyForcibly();
  }

  public static void main(String[] arguments) throws IOException {
    Launcher launcher = LauncherFactory.create();
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String id = input.readLine(); id != null; id = input.readLine()) {
      SummaryGeneratingListener listener = new SummaryGeneratingListener();
      launcher.execute(
          LauncherDiscoveryRequestBuilder.request().selectors(selectUniqueId(id)).build(),
          listener);
      System.out.print(verdict(listener.getSummary()) + "\n");
      System.out.flush();
    }
    // A test may have left threads running.
    System.exit(0);
  }

  /** It starts a new line, whatever the test left unfinished. */
  private static String verdict(TestExecutionSummary summary) {
    if (summary.getTotalFailureCount() > 0) {
      StringWriter failures = new StringWriter();
      summary.printFailuresTo(new PrintWriter(failures), 30);
      return failures + "\n" + FAILED;
    }
    if (summary.getTestsSucceededCount() > 0) {
      return "\n" + PASSED;
    }
    boolean skipped = summary.getTestsAbortedCount() + summary.getContainersAbortedCount() > 0;
    return skipped ? "\n" + SKIPPED : "\nno test ran\n" + FAILED;
  }
}
