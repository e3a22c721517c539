package kindling.spark.table.prepare;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import kindling.nn.Network;
import kindling.nn.RawInput;
import kindling.nn.internal.Preparation;
import kindling.optim.Schedule;
import kindling.pretrained.Lora;
import kindling.pretrained.Pretrained;
import kindling.pretrained.internal.architectures.Backbone;
import kindling.pretrained.internal.weights.LabelFolding;
import kindling.spark.internal.MessageText;
import kindling.tensor.Tensor;
import kindling.train.History;
import kindling.train.Trainer;

/**
 * The defaults for fine-tuning a pretrained model, with AdamW. The command line and the stages
 * share them. A stored checkpoint resumes only with the same values.
 */
public final class FineTuning {
  public static final double WEIGHT_DECAY = 0.01;

  private static final double WARM_UP = 0.06;
  private static final long SMALL_BODY = 40_000_000;
  private static final int FEW_ROWS = 1000;
  private static final int SHARD_ROWS = 16;
  private static final int USUAL_EPOCHS = 3;
  private static final int MOST_EPOCHS = 20;
  private static final int FEWEST_STEPS = 100;

  /** In standard deviations. */
  private static final int DISTANT_MEAN = 10;

  private FineTuning() {}

  /**
   * The model with a new head of so many outputs, for classes or for amounts. Its own head may have
   * as many, and mean other things.
   *
   * @param maxLength zero for the model's own
   * @param loraRank zero to train all weights
   * @param augment whether to vary images; it means nothing for text
   */
  public static Network network(
      Pretrained model, long outputs, int maxLength, int loraRank, boolean augment, long seed) {
    Pretrained chosen =
        (maxLength > 0 ? model.maxLength(maxLength) : model).seed(seed).withoutHead();
    if (augment && model.kind() == RawInput.Kind.IMAGE) {
      chosen = chosen.imageInput(model.imageInput().augmented());
    }
    Network network = chosen.classifier(Math.toIntExact(outputs));
    return loraRank > 0 ? Lora.rank(loraRank).addTo(network) : network;
  }

  /**
   * How to scale a regressor's labels, given their means and deviations. Where transformers could
   * not add the means back, the labels are only divided, by their root mean square.
   */
  public static Preparation.Target labelScaling(
      Network network, Preparation.Target standard, Consumer<String> notes) {
    if (LabelFolding.canAddMeans(network)) {
      return standard;
    }
    List<Double> means = standard.means();
    List<Double> scales = standard.scales();
    if (IntStream.range(0, means.size())
        .anyMatch(i -> Math.abs(means.get(i)) > DISTANT_MEAN * scales.get(i))) {
      notes.accept(
          "the mean of \""
              + standard.label()
              + "\" is far from zero beside its spread, and this model has no bias to learn it with; subtract the mean for a better fit");
    }
    return new Preparation.Target(
        standard.label(),
        List.of(),
        Collections.nCopies(means.size(), 0.0),
        IntStream.range(0, means.size())
            .mapToObj(i -> StrictMath.hypot(means.get(i), scales.get(i)))
            .toList());
  }

  /** Whether a network came from a pretrained model. */
  public static boolean suits(Network network) {
    return Backbone.in(network).isPresent();
  }

  /** For a network that fine-tuning {@link #suits}. */
  public static double learningRate(Network network) {
    Map.Entry<String, Backbone> body = Backbone.in(network).orElseThrow();
    Map<String, Tensor> weights = network.parameters();
    // A saved network loads unfrozen, and the adapters' rate is too high for a whole body.
    if (weights.keySet().stream().anyMatch(name -> name.endsWith("lora_A.weight"))
        && weights.keySet().stream().anyMatch(network::isFrozen)) {
      return 5e-4;
    }
    if (network.rawInput().filter(input -> input.kind() == RawInput.Kind.IMAGE).isPresent()) {
      return body.getValue().config().type().contains("resnet") ? 3e-4 : 5e-5;
    }
    long size =
        weights.entrySet().stream()
            .filter(weight -> weight.getKey().startsWith(body.getKey() + "."))
            .mapToLong(weight -> weight.getValue().numel())
            .sum();
    return size < SMALL_BODY ? 1e-4 : 5e-5;
  }

  /** {@code shards} is the user's choice, or zero. Each shard needs a row. */
  public static int batchSize(long rows, int shards) {
    return Math.max(shards, rows < FEW_ROWS ? 16 : 32);
  }

  public static int epochs(long rows, int batchSize) {
    long steps = Math.max(1, dividedUp(rows, batchSize));
    return (int) Math.max(USUAL_EPOCHS, Math.min(MOST_EPOCHS, dividedUp(FEWEST_STEPS, steps)));
  }

  public static int shards(int batchSize) {
    return (int) dividedUp(batchSize, SHARD_ROWS);
  }

  /** The trainer with a rate that rises at first, and then falls to zero in a straight line. */
  public static Trainer withLinearSchedule(Trainer trainer, long rows) {
    long steps = trainer.epochs().orElseThrow() * dividedUp(rows, trainer.batchSize());
    long warmUp = Math.round(WARM_UP * (double) steps);
    Schedule falling = Schedule.linear(1, 0);
    return trainer.schedule(warmUp > 0 ? falling.warmUp(warmUp) : falling);
  }

  /** What there is to say about rows that a fit cut or left out. */
  public static List<String> notes(History history) {
    List<String> notes = new ArrayList<>();
    if (history.cutRows() > 0) {
      notes.add(
          "cut the text of "
              + MessageText.counted(history.cutRows(), "row")
              + " to the model's length");
    }
    if (history.skippedRows() > 0) {
      notes.add(
          "left out "
              + MessageText.counted(history.skippedRows(), "row")
              + " that could not be read");
    }
    return notes;
  }

  private static long dividedUp(long count, long size) {
    return (count + size - 1) / size;
  }
}
