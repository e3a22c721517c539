package kindling.spark.table.prepare;

import static kindling.spark.internal.MessageText.counted;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import kindling.KindlingException;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.nn.Network;
import kindling.nn.WeightOptions;
import kindling.nn.internal.Categorical;
import kindling.nn.internal.Preparation;
import kindling.nn.internal.layers.BatchEnsemble;
import kindling.tensor.Tensor;

/** Builds the network to train when the user describes none. */
public final class DefaultNetwork {
  /** A weight, its gradient, Adam's two moments and as much again in transit, all in f32. */
  private static final int DRIVER_BYTES_PER_PARAMETER = 32;

  /** A sparse table takes half of that: its weights, Adam's moments and the best weights. */
  private static final double SPARSE_SHARE = 0.5;

  private static final List<Integer> BODY = List.of(128, 128);
  private static final double DROPOUT = 0.1;
  private static final int MEMBERS = 8;

  /** Every member has a head, so there are fewer members where there are very many classes. */
  private static final int MOST_HEAD_OUTPUTS = 2048;

  /** More numbers than this, such as pixels or counts of words, are not embedded one by one. */
  public static final int MOST_EMBEDDED_NUMBERS = 1024;

  private DefaultNetwork() {}

  /**
   * The default for a table: an ensemble on embeddings of all its columns.
   *
   * @param sample the training rows chosen by {@link Knots#sample}
   */
  public static Network ensemble(
      Preparation preparation, TrainingSample sample, long outputs, long seed) {
    InputLayers inputs = InputLayers.embedding(preparation, sample);
    List<Layer> body = new ArrayList<>();
    long width = inputs.width();
    for (int next : BODY) {
      body.addAll(List.of(Layers.linear(width, next), Layers.relu(), Layers.dropout(DROPOUT)));
      width = next;
    }
    long members = Math.max(1, Math.min(MEMBERS, MOST_HEAD_OUTPUTS / outputs));
    Layer ensemble =
        new BatchEnsemble(
            members, inputs.width(), width, outputs, Layers.sequential(body.toArray(Layer[]::new)));
    return build(List.of(inputs.layer(), ensemble), seed, "for these columns", "leave some out");
  }

  public static boolean isEnsemble(Network network) {
    return network.layer().children().values().stream().anyMatch(BatchEnsemble.class::isInstance);
  }

  /** Such as "of 8 members that share 140-128-128", for the default ensemble. */
  public static String describe(Network network) {
    BatchEnsemble ensemble =
        (BatchEnsemble) Objects.requireNonNull(network.layer().children().get("1"));
    return "of "
        + counted(ensemble.members(), "member")
        + " that share "
        + shape(ensemble.inFeatures(), BODY);
  }

  /**
   * The numbers and an embedding of each category and text are concatenated, and go through linear
   * layers with ReLU between them.
   *
   * @param remedy what to do if it is too large
   */
  public static Network perceptron(
      Preparation preparation, List<Integer> hidden, long outputs, long seed, String remedy) {
    InputLayers inputs = InputLayers.plain(preparation);
    List<Layer> first = preparation.namedInputs().isEmpty() ? List.of() : List.of(inputs.layer());
    return perceptron(first, inputs.width(), hidden, outputs, seed, remedy);
  }

  /** Linear layers with ReLU between them, on one column of numbers, which is flattened first. */
  public static Network perceptron(
      ColumnMoments input, List<Integer> hidden, long outputs, long seed, String remedy) {
    List<Layer> first = input.rank() > 1 ? List.of(Layers.flatten()) : List.of();
    return perceptron(first, Math.max(1, input.width()), hidden, outputs, seed, remedy);
  }

  /** The same for a column of wide sparse vectors, whose first layer is a sparse one. */
  public static Network sparsePerceptron(
      long inputs, List<Integer> hidden, long outputs, long seed, String remedy) {
    List<Layer> layers = linearLayers(inputs, hidden, outputs);
    layers.set(0, Layers.sparseLinear(inputs, hidden.isEmpty() ? outputs : hidden.get(0)));
    return build(layers, seed, shape(inputs, hidden) + "-" + outputs, remedy);
  }

  private static Network perceptron(
      List<Layer> first,
      long inputs,
      List<Integer> hidden,
      long outputs,
      long seed,
      String remedy) {
    List<Layer> layers = new ArrayList<>(first);
    layers.addAll(linearLayers(inputs, hidden, outputs));
    return build(layers, seed, shape(inputs, hidden) + "-" + outputs, remedy);
  }

  private static List<Layer> linearLayers(long inputs, List<Integer> hidden, long outputs) {
    List<Layer> layers = new ArrayList<>();
    long width = inputs;
    for (int next : hidden) {
      layers.addAll(List.of(Layers.linear(width, next), Layers.relu()));
      width = next;
    }
    layers.add(Layers.linear(width, outputs));
    return layers;
  }

  private static Network build(List<Layer> layers, long seed, String which, String remedy) {
    Layer[] all = layers.toArray(Layer[]::new);
    requireRoom(Layers.sequential(all), which, remedy);
    return Network.of(seed, all);
  }

  /**
   * Sets row 0 of each category's trained embedding, which unseen values use, to the mean of the
   * other rows. A column with missing values is left alone, since those have trained its row 0.
   */
  public static void centreUnseen(
      Network network, Preparation preparation, Predicate<String> hasGaps) {
    Map<String, Tensor> weights = new HashMap<>(network.parameters());
    List<Categorical> categories = preparation.categoricals();
    for (int i = 0; i < categories.size(); i++) {
      if (!hasGaps.test(categories.get(i).name())) {
        weights.compute(
            "0." + i + ".1.weight",
            (name, table) -> {
              Tensor seen = table.narrow(0, 1, table.size(0) - 1);
              return Tensor.cat(List.of(seen.mean(0).unsqueeze(0), seen), 0);
            });
      }
    }
    network.loadWeights(weights, WeightOptions.strict().verbatim());
  }

  /** The widths of a perceptron's layers, such as "64-256-10". */
  public static String shape(Preparation preparation, List<Integer> hidden) {
    return shape(InputLayers.plain(preparation).width(), hidden) + "-" + outputs(preparation);
  }

  private static String shape(long inputs, List<Integer> hidden) {
    return inputs + hidden.stream().map(width -> "-" + width).collect(Collectors.joining());
  }

  /** How many values a network must give for a row: one for each class, or one number. */
  public static int outputs(Preparation preparation) {
    return Math.max(1, preparation.target().classes().size());
  }

  /** Refuses layers that the driver's heap is too small to train. */
  public static void requireRoom(Layer layers, String which, String remedy) {
    long room = Runtime.getRuntime().maxMemory() / DRIVER_BYTES_PER_PARAMETER;
    if (parameters(layers) > (double) room) {
      throw new KindlingException(
          "the network "
              + which
              + " is too large: the driver's memory can train "
              + counted(room, "parameter")
              + "; "
              + remedy
              + ", or give the driver more");
    }
  }

  private static double parameters(Layer layer) {
    return layer.parameters().stream()
            .mapToDouble(
                each ->
                    Arrays.stream(each.shape())
                        .asDoubleStream()
                        .reduce(each.isSparse() ? SPARSE_SHARE : 1, (a, b) -> a * b))
            .sum()
        + layer.children().values().stream().mapToDouble(DefaultNetwork::parameters).sum();
  }
}
