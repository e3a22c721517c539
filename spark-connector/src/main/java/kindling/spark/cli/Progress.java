package kindling.spark.cli;

import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.function.Consumer;
import kindling.train.Step;
import me.tongfei.progressbar.DelegatingProgressBarConsumer;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressState;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Help.Ansi;

/** Shows a fit's steps: as a bar on a terminal, and as a few plain lines in a log. */
final class Progress implements Consumer<Step>, AutoCloseable {
  private static final int PLAIN_LINES = 5;
  private static final int LINE_WIDTH = 79;
  private static final int BAR_WIDTH = 12;
  private static final int REDRAW_MILLIS = 200;

  /** A running mean over about this many steps: one batch's loss is too noisy to read. */
  private static final int LOSS_STEPS = 20;

  private final PrintWriter err;
  private final boolean terminal;
  private @Nullable ProgressBar bar;
  private long examples;
  private double loss;

  Progress(PrintWriter err, boolean terminal) {
    this.err = err;
    this.terminal = terminal;
  }

  /** picocli can tell only for standard input and output, so it is the second choice. */
  static boolean stderrIsTerminal() {
    try {
      return Files.readSymbolicLink(Path.of("/proc/self/fd/2"))
          .toString()
          .matches("/dev/(pts/|tty).*");
    } catch (IOException notLinux) {
      return Ansi.AUTO.enabled();
    }
  }

  @Override
  public void accept(Step step) {
    examples += step.examples();
    loss += (step.loss() - loss) / Math.min(step.number(), LOSS_STEPS);
    if (terminal) {
      if (bar == null) {
        bar = openBar(step.totalSteps());
      }
      bar.setExtraMessage(status(step)).stepTo(step.number());
    } else if (step.number() * PLAIN_LINES % step.totalSteps() < PLAIN_LINES) {
      err.printf(Locale.ROOT, "%3d%% %s%n", 100 * step.number() / step.totalSteps(), status(step));
    }
  }

  private String status(Step step) {
    double seconds = Math.max(1, step.elapsed().toNanos()) / 1e9;
    Duration left =
        Duration.ofSeconds(
            Math.round(seconds / step.number() * (step.totalSteps() - step.number())));
    return String.format(
        Locale.ROOT,
        "epoch %d, loss %.4f, %,.0f examples/s, %d:%02d left",
        step.epoch(),
        loss,
        examples / seconds,
        left.toMinutes(),
        left.toSecondsPart());
  }

  /** The library's own renderer and terminal need JLine, which is larger than all of Kindling. */
  private ProgressBar openBar(long steps) {
    return ProgressBar.builder()
        .setInitialMax(steps)
        .setUpdateIntervalMillis(REDRAW_MILLIS)
        .setRenderer(Progress::render)
        .setConsumer(
            new DelegatingProgressBarConsumer(line -> err.append('\r' + line).flush(), LINE_WIDTH))
        .build();
  }

  private static String render(ProgressState state, int width) {
    int filled = (int) (BAR_WIDTH * state.getNormalizedProgress());
    String line =
        String.format(
            Locale.ROOT,
            "%3d%% [%s] %s",
            (int) (100 * state.getNormalizedProgress()),
            "=".repeat(filled) + " ".repeat(BAR_WIDTH - filled),
            state.getExtraMessage());
    return (line + " ".repeat(width)).substring(0, width);
  }

  @Override
  public void close() {
    if (bar != null) {
      bar.close();
      err.println();
    }
  }
}
