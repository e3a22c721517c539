package kindling.spark.cli;

import java.io.IOException;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import kindling.Device;
import kindling.nn.internal.Preparation;
import kindling.spark.internal.MessageText;
import kindling.spark.table.read.RawTable;
import kindling.spark.tensor.internal.TaskDevice;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;
import picocli.CommandLine.Spec;

/** Adds a saved model's predictions to a table's rows. */
@Command(
    name = "predict",
    description = "Add a saved model's predictions to a table's rows, and write them as CSV.",
    sortOptions = false,
    abbreviateSynopsis = true,
    usageHelpWidth = 100)
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class PredictCommand implements Callable<Integer> {
  private static final String FILE = "predictions.csv";

  @Spec CommandSpec spec;
  @ParentCommand Main main;

  @Option(
      names = "--model",
      required = true,
      paramLabel = "DIR",
      description = "A folder that train --out wrote.")
  String model;

  @Option(
      names = "--data",
      required = true,
      paramLabel = "PATH",
      description = "The rows to score: a file, folder or Hadoop URI.")
  String data;

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "Write " + FILE + " in this folder. Default: standard output.")
  @Nullable String out;

  @Option(names = "--force", description = "Write even if that folder is not empty.")
  boolean force;

  @Option(
      names = "--master",
      paramLabel = "URL",
      description = "The Spark master. Default: spark-submit's, else local[*].")
  @Nullable String master;

  @Option(
      names = "--device",
      paramLabel = "DEVICE",
      converter = DeviceConverter.class,
      description = "Where tasks compute: cpu, cuda or cuda:N. Default: ${DEFAULT-VALUE}.")
  Device device = Device.CPU;

  @Mixin ReadOptions read;

  @Override
  public Integer call() throws IOException {
    PrintWriter stdout = spec.commandLine().getOut();
    Consumer<String> notes = spec.commandLine().getErr()::println;
    try (CommandSession session = main.openSession(master)) {
      TaskDevice.check(device, session.context().sc());
      OutputFolder folder =
          out == null ? null : new OutputFolder(session.path(out), force, FILE, null);
      if (folder != null) {
        folder.check(OutputFolder.LEAST_BYTES);
      }
      SavedModel saved = SavedModel.load("--model", session.path(model));
      List<String> needed =
          saved.preparation().columns().stream().map(Preparation.Column::name).toList();
      RawTable table = read.open(session, data, needed, notes);
      try (CsvPredictions predictions =
          new CsvPredictions(session.context(), saved, table, device, notes)) {
        String scored = "scored " + MessageText.counted(predictions.score(), "row");
        if (folder == null) {
          predictions.writeTo(text -> print(stdout, text));
          notes.accept(scored);
        } else {
          folder.requireEmpty();
          String file =
              folder.write(
                  FILE,
                  bytes ->
                      predictions.writeTo(
                          text -> bytes.write(text.getBytes(StandardCharsets.UTF_8))));
          stdout.println(scored + " into " + file);
        }
      }
    }
    return ExitCode.OK;
  }

  private static void print(PrintWriter stdout, String text) throws IOException {
    stdout.print(text);
    if (stdout.checkError()) {
      throw new IOException("standard output is closed or full");
    }
  }
}
