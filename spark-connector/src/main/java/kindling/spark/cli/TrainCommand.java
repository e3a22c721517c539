package kindling.spark.cli;

import static kindling.spark.internal.MessageText.counted;
import static kindling.spark.internal.MessageText.decimal;

import java.io.IOException;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import kindling.KindlingException;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Preparation;
import kindling.spark.internal.MessageText;
import kindling.spark.io.internal.SparkPath;
import kindling.spark.table.prepare.ColumnSettings;
import kindling.spark.table.prepare.DefaultNetwork;
import kindling.spark.table.prepare.EncodedTable;
import kindling.spark.table.prepare.LabelEncoder;
import kindling.spark.table.prepare.PreparedTable;
import kindling.spark.tensor.internal.TaskDevice;
import kindling.spark.train.SparkTrainer;
import kindling.tensor.Tensor;
import kindling.train.History;
import kindling.train.Trainer;
import kindling.train.internal.CheckpointMismatch;
import kindling.train.internal.Progress;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;
import picocli.CommandLine.Spec;

/** Trains a network on four fifths of a table, and scores it on the rest. */
@Command(
    name = "train",
    description = "Train a classifier or a regression on a table, and score it on held-out rows.",
    sortOptions = false,
    abbreviateSynopsis = true,
    usageHelpWidth = 100)
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class TrainCommand implements Callable<Integer> {
  /** A fit has diverged if its loss ends at this many times that of an even guess. */
  private static final int DIVERGED = 10;

  private static final int CLASSES_SHOWN = 12;

  @Spec CommandSpec spec;
  @ParentCommand Main main;

  @Option(
      names = "--data",
      paramLabel = "PATH",
      description = "The table: a file, folder or Hadoop URI. Default: the embedded digits.")
  @Nullable String data;

  @Option(
      names = "--validation",
      paramLabel = "PATH",
      description = "The rows to hold out. Default: a fifth of --data.")
  @Nullable String validation;

  @Mixin ColumnOptions columns;

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "Save the model and a report in this folder.")
  @Nullable String out;

  @Option(names = "--force", description = "Save even if that folder is not empty.")
  boolean force;

  @Option(
      names = "--master",
      paramLabel = "URL",
      description = "The Spark master. Default: spark-submit's, else local[*].")
  @Nullable String master;

  @Mixin FitOptions fit;
  @Mixin ReadOptions read;

  private final boolean terminal;

  /** The lines that say what was trained, for the report. */
  private final List<String> reportLines = new ArrayList<>();

  TrainCommand(boolean terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() {
    fit.check();
    try (CommandSession session = main.openSession(master)) {
      TaskDevice.check(fit.device, session.context().sc());
      SparkPath checkpoints =
          fit.checkpoints == null ? null : checkpoints(session.path(fit.checkpoints));
      OutputFolder folder = out == null ? null : outFolder(session.path(out), checkpoints);
      SavedModel earlier = fit.init == null ? null : earlier(session.path(fit.init));
      Network given =
          earlier != null
              ? earlier.network()
              : fit.network != null ? NetworkFile.read(session.path(fit.network), fit.seed) : null;
      PreparedTable prepared = prepare(session, earlier == null ? null : earlier.preparation());
      describe(prepared);
      Preparation preparation = prepared.preparation();
      Network network =
          NetworkAccess.NETWORKS.prepared(
              initialNetwork(given, preparation), preparation.withRawOutput());
      if (folder != null) {
        folder.check(
            OutputFolder.LEAST_BYTES
                + network.parameters().values().stream()
                    .mapToLong(each -> each.numel() * each.dtype().bytes())
                    .sum());
      }
      try (EncodedTable table = prepared.encode()) {
        table.load();
        History history = train(session, network, table, prepared.labels(), checkpoints);
        if (given == null) {
          DefaultNetwork.centreUnseen(network, preparation, prepared::hasGaps);
        }
        Network trained = NetworkAccess.NETWORKS.prepared(network, preparation);
        if (folder != null) {
          folder.save(trained);
          print("saved the model to " + folder.folder());
        }
        HeldOutScores scores =
            HeldOutScores.of(
                session.context(),
                trained,
                fit.device,
                table.heldOut(),
                prepared.labels(),
                prepared.statistics().baseline());
        if (folder != null) {
          byte[] page =
              HtmlReport.page(prepared, reportLines, history, scores)
                  .getBytes(StandardCharsets.UTF_8);
          print("wrote " + folder.write(HtmlReport.FILE, bytes -> bytes.write(page)));
        }
        scores.lines().forEach(this::print);
      }
    }
    return ExitCode.OK;
  }

  private static SparkPath checkpoints(SparkPath folder) {
    folder.refuseIfOnlyLocal(OutputFolder.CHECKPOINT, "a checkpoint");
    try {
      // If there is a checkpoint, the trainer tests the folder itself, and a finished fit needs
      // no room.
      if (folder.child(OutputFolder.CHECKPOINT).opens()) {
        return folder;
      }
    } catch (IOException e) {
      // The trial below says what is wrong with the folder.
    }
    OutputFolder.requireRoom("--checkpoints", folder, OutputFolder.LEAST_BYTES);
    return folder;
  }

  private OutputFolder outFolder(SparkPath path, @Nullable SparkPath checkpoints) {
    path.refuseIfOnlyLocal(SavedModel.WEIGHTS, "a model");
    OutputFolder folder = new OutputFolder(path, force, "model", checkpoints);
    folder.check(OutputFolder.LEAST_BYTES);
    return folder;
  }

  private SavedModel earlier(SparkPath folder) {
    SavedModel model = SavedModel.load("--init", folder);
    if (columns.task != null && columns.task != model.task()) {
      throw new KindlingException("--task differs from that of the --init model; leave one out");
    }
    return model;
  }

  private PreparedTable prepare(CommandSession session, @Nullable Preparation earlier) {
    ColumnSettings settings =
        columns.settings(earlier == null ? "label" : earlier.target().label());
    String label = settings.label();
    List<String> needed = earlier == null ? List.of(label) : PreparedTable.needed(earlier, label);
    return new PreparedTable(
        read.open(session, data, needed, err()::println),
        validation == null ? null : names -> read.open(session, validation, names, err()::println),
        settings,
        earlier,
        fit.seed,
        err()::println);
  }

  private void describe(PreparedTable prepared) {
    print(TableSummary.whatWasRead(prepared));
    prepared.schema().summary().lines().forEach(this::print);
    if (!prepared.labels().isRegression()) {
      print("classes " + MessageText.listed(prepared.labels().classes(), CLASSES_SHOWN));
    }
    print(TableSummary.howItWasSplit(prepared));
  }

  private Network initialNetwork(@Nullable Network given, Preparation preparation) {
    if (given != null && fit.network != null) {
      NetworkFile.requireFit(given, preparation);
    }
    Network network =
        given != null ? given : DefaultNetwork.perceptron(preparation, fit.hidden(), fit.seed);
    int embeddings = preparation.categoricals().size();
    printAndReport(
        "network "
            + (given != null
                ? "from " + (fit.init != null ? fit.init : fit.network)
                : DefaultNetwork.shape(preparation, fit.hidden())
                    + " with ReLU"
                    + (embeddings > 0 ? " and " + counted(embeddings, "embedding") : ""))
            + ", "
            + counted(
                network.parameters().values().stream().mapToLong(Tensor::numel).sum(),
                "parameter"));
    return network;
  }

  private History train(
      CommandSession session,
      Network network,
      EncodedTable table,
      LabelEncoder labels,
      @Nullable SparkPath checkpoints) {
    AtomicLong taken = new AtomicLong();
    History history;
    try (Progress progress = new Progress(err(), terminal)) {
      Trainer trainer =
          fit.trainer(labels.isRegression(), checkpoints)
              .onStep(progress)
              .onStep(step -> taken.incrementAndGet());
      history =
          SparkTrainer.of(trainer)
              .fit(
                  network,
                  table.trainingFrame(session.spark()),
                  table.heldOutFrame(session.spark()));
    } catch (CheckpointMismatch e) {
      throw new KindlingException(
          e.finding()
              + "; give --checkpoints another folder, and --init to go on from a model that --out saved",
          e);
    }
    if (taken.get() < history.steps()) {
      printAndReport("resumed from the checkpoint at step " + (history.steps() - taken.get()));
    }
    double loss = history.epochLosses().get(history.epochLosses().size() - 1);
    double evenGuess = labels.isRegression() ? 1 : Math.log(labels.classes().size());
    if (loss > DIVERGED * evenGuess) {
      throw new KindlingException(
          String.format(
              Locale.ROOT,
              "the loss diverged: it is %.4g after step %d, where an even guess gives %.2f; lower"
                  + " --learning-rate%s",
              loss,
              history.steps(),
              evenGuess,
              fit.init == null ? "" : ", or leave out --init if the data is on another scale"));
    }
    printAndReport(
        "trained "
            + counted(history.epochLosses().size(), "epoch")
            + " in "
            + counted(history.shards(), "shard")
            + (fit.device.isCuda() ? " on CUDA" : "")
            + ", last epoch's loss "
            + decimal(loss));
    return history;
  }

  private void printAndReport(String line) {
    reportLines.add(line);
    print(line);
  }

  private void print(String line) {
    spec.commandLine().getOut().println(line);
  }

  private PrintWriter err() {
    return spec.commandLine().getErr();
  }
}
