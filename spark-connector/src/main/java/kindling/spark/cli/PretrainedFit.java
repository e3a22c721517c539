package kindling.spark.cli;

import static kindling.spark.internal.MessageText.counted;
import static kindling.spark.internal.MessageText.quoted;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import kindling.DataException;
import kindling.KindlingException;
import kindling.nn.Network;
import kindling.nn.RawInput;
import kindling.nn.internal.ColumnNames;
import kindling.nn.internal.InputUse;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Preparation;
import kindling.pretrained.Pretrained;
import kindling.spark.internal.MessageText;
import kindling.spark.io.internal.SparkPath;
import kindling.spark.table.prepare.ColumnMoments;
import kindling.spark.table.prepare.FineTuning;
import kindling.spark.table.prepare.LabelEncoder;
import kindling.spark.table.prepare.LabelledSplit;
import kindling.spark.table.prepare.ProblemType;
import kindling.spark.table.prepare.Standardizer;
import kindling.spark.table.read.ImageFolder;
import kindling.spark.table.read.RawTable;
import kindling.spark.tensor.internal.BroadcastNetwork;
import kindling.spark.train.SparkTrainer;
import kindling.tensor.Tensor;
import kindling.train.History;
import kindling.train.internal.Progress;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.storage.StorageLevel;
import org.jspecify.annotations.Nullable;

/** The work of {@code train --pretrained}: reads texts or images, fine-tunes, and scores. */
final class PretrainedFit {
  private final TrainCommand command;
  private final CommandSession session;
  private final Pretrained model;
  private final RawExamples training;
  private final RawExamples heldOut;
  private final LabelEncoder labels;

  /** The place of {@code --weight} in a training row, or -1. */
  private final int weight;

  /** Reads the model's settings, and the labels. */
  PretrainedFit(TrainCommand command, CommandSession session, String name) {
    this.command = command;
    this.session = session;
    if (command.data == null && command.read.table == null) {
      throw new KindlingException("--pretrained needs texts or images; give them with --data");
    }
    model = Pretrained.load(name);
    boolean images = model.kind() == RawInput.Kind.IMAGE;
    ColumnOptions columns = command.columns;
    if (images && !command.pretrained.text.isEmpty()) {
      throw new KindlingException("--text is for a model of text, and " + name + " takes images");
    }
    String label = Objects.requireNonNullElse(columns.label, ImageFolder.LABEL);
    RawValues.Source source = open(command.data, label, command.pretrained.text);
    RawValues.Source other =
        command.validation == null
            ? null
            : open(command.validation, label, source.values().columns());
    LabelledSplit split =
        new LabelledSplit(
            source.table(),
            other == null ? null : other.table(),
            label,
            columns.task == null && images ? ProblemType.CLASSIFICATION : columns.task,
            command.fit.seed,
            command::note);
    training = new RawExamples(split.training(), source.values());
    heldOut = new RawExamples(split.heldOut(), (other == null ? source : other).values());
    labels = split.training().labels();
    if (source.values().columns().contains(labels.column())) {
      throw new KindlingException(
          "column " + quoted(labels.column()) + " is the label, and cannot also be the input");
    }
    weight =
        columns.weight == null
            ? -1
            : ColumnNames.locate(List.of(columns.weight), source.table().columns())[0];
  }

  private RawValues.Source open(@Nullable String path, String label, List<String> text) {
    if (model.kind() == RawInput.Kind.IMAGE) {
      return RawValues.ofImages(session, path, command::note);
    }
    List<String> others = new ArrayList<>(List.of(label));
    Optional.ofNullable(command.columns.weight).ifPresent(others::add);
    for (String names : command.columns.ignore) {
      others.add(names);
      others.addAll(List.of(names.split(",")));
    }
    RawTable table = command.read.open(session, path, List.of(label), command::note);
    try {
      int[] unused = ColumnNames.locate(List.of(label), table.columns());
    } catch (DataException e) {
      throw new DataException("--label: " + table.name() + ": " + e.getMessage(), e);
    }
    return RawValues.ofText(table, text, others);
  }

  void run(@Nullable OutputFolder folder, @Nullable SparkPath checkpoints, Progress progress) {
    describeRows();
    Dataset<Row> numbers = training.labels(session.spark());
    if (numbers.distinct().limit(2).count() < 2) {
      throw new DataException(
          "column "
              + quoted(labels.column())
              + " is the same in every training row; a fit needs labels that differ");
    }
    long[] sizes = classSizes(numbers);
    int positive = command.columns.positiveClass(labels, () -> sizes[0] < sizes[1] ? 0 : 1);
    Preparation.Target measured = target(numbers);
    Network network =
        command.pretrained.network(model, Math.max(1, sizes.length), command.fit.seed);
    Preparation preparation =
        new Preparation(
            List.of(),
            labels.isRegression()
                ? FineTuning.labelScaling(network, measured, command::note)
                : measured);
    Collection<Tensor> weights = network.parameters().values();
    command.printAndReport(
        "network from "
            + model
            + ", "
            + counted(weights.stream().mapToLong(Tensor::numel).sum(), "parameter"));
    if (folder != null) {
      folder.check(OutputFolder.LEAST_BYTES + weights.stream().mapToLong(Tensor::nbytes).sum());
    }
    History history = train(network, preparation.target(), checkpoints, progress);
    Network trained = NetworkAccess.NETWORKS.prepared(network, preparation);
    if (folder != null) {
      folder.save(trained);
      if (model.kind() == RawInput.Kind.TEXT) {
        SavedModel.writeTextColumns(folder, training.values().columns());
      }
      command.print("saved the model to " + folder.folder());
    }
    double baseline =
        labels.isRegression()
            ? measured.means().get(0)
            : IntStream.range(0, sizes.length)
                .reduce((a, b) -> sizes[b] > sizes[a] ? b : a)
                .orElseThrow();
    HeldOutScores scores = scores(trained, baseline, positive);
    scores.warning().ifPresent(command::note);
    if (folder != null) {
      command.writeReport(
          folder, HtmlReport.page(labels, command.reportLines, command.notes, history, scores, ""));
    }
    scores.lines().forEach(command::print);
  }

  private void describeRows() {
    LabelledSplit.Part part = training.part();
    boolean separate = command.validation != null;
    command.printAndReport(
        "read "
            + counted(part.count() + (separate ? 0 : heldOut.part().count()), "row")
            + " from "
            + part.table().name()
            + ": "
            + (model.kind() == RawInput.Kind.IMAGE
                ? "images"
                : "text in " + MessageText.listed(training.values().columns()))
            + ", and "
            + (labels.isRegression() ? "a number to predict" : labels.classes().size() + " classes")
            + " in "
            + quoted(labels.column()));
    command.printClasses(labels);
    command.printAndReport(
        "training on "
            + counted(part.count(), "row")
            + ", holding out "
            + counted(heldOut.part().count(), "row")
            + (separate ? " from " + heldOut.part().table().name() : ""));
  }

  /** How many training rows each class has. */
  private long[] classSizes(Dataset<Row> numbers) {
    long[] sizes = new long[labels.classes().size()];
    if (!labels.isRegression()) {
      numbers
          .javaRDD()
          .map(row -> (int) row.getDouble(0))
          .countByValue()
          .forEach((index, rows) -> sizes[index] = rows);
    }
    return sizes;
  }

  private Preparation.Target target(Dataset<Row> numbers) {
    if (!labels.isRegression()) {
      return new Preparation.Target(labels.column(), labels.classes(), List.of(), List.of());
    }
    ColumnMoments.Request request =
        new ColumnMoments.Request(numbers.schema().fields()[0], InputUse.EVERY_PLACE, 1);
    return Standardizer.target(labels.column(), ColumnMoments.of(numbers, List.of(request)).get(0));
  }

  /** Trains in place. The held-out rows are only watched. */
  private History train(
      Network network,
      Preparation.Target target,
      @Nullable SparkPath checkpoints,
      Progress progress) {
    History history =
        TableFit.watched(
            command.fit.fineTuner(
                training.part().count(), network, labels.isRegression(), checkpoints),
            trainer -> {
              SparkTrainer onSpark =
                  SparkTrainer.of(trainer).skipBroken(command.pretrained.skipBroken);
              return (weight < 0 ? onSpark : onSpark.weightCol(RawExamples.WEIGHT))
                  .fit(
                      network,
                      training.frame(session.spark(), target, weight),
                      heldOut.frame(session.spark(), target, -1));
            },
            progress,
            command::printAndReport);
    FineTuning.notes(history).forEach(command::note);
    TableFit.describe(history, labels, command.fit, command::printAndReport);
    return history;
  }

  private HeldOutScores scores(Network trained, double baseline, int positive) {
    BroadcastNetwork network =
        new BroadcastNetwork(
            session.context().sc(), trained, command.fit.device, BroadcastNetwork.GpuCopy.PER_TASK);
    // The figures take several passes.
    JavaRDD<double[]> rows =
        heldOut
            .scored(network, command.pretrained.skipBroken)
            .persist(StorageLevel.MEMORY_AND_DISK());
    try {
      return HeldOutScores.of(
          rows.map(
              row ->
                  new HeldOutScores.Scored(
                      Tensor.of(Arrays.copyOfRange(row, 1, row.length)).unsqueeze(0),
                      new double[] {row[0]})),
          labels,
          baseline,
          positive);
    } finally {
      if (!session.context().sc().isStopped()) {
        rows.unpersist(false);
        network.destroy();
      }
    }
  }
}
