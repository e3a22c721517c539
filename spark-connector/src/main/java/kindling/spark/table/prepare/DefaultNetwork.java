package kindling.spark.table.prepare;

import static kindling.spark.internal.MessageText.counted;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import kindling.KindlingException;
import kindling.nn.Init;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.nn.Network;
import kindling.nn.internal.Categorical;
import kindling.nn.internal.Preparation;
import kindling.tensor.Tensor;

/** Builds the network to train when the user describes none. */
public final class DefaultNetwork {
  /** A weight, its gradient, Adam's two moments and as much again in transit, all in f32. */
  private static final int DRIVER_BYTES_PER_PARAMETER = 32;

  private static final int WIDEST_EMBEDDING = 16;

  /** Embeddings start small, so that a category with few rows stays near the others. */
  private static final Init FIRST_VECTORS = Init.normal(0, 0.1);

  private DefaultNetwork() {}

  /**
   * The network for a table's preparation: the numbers and an embedding of each category are
   * concatenated, and go through linear layers with ReLU between them.
   */
  public static Network perceptron(Preparation preparation, List<Integer> hidden, long seed) {
    List<Integer> widths = widths(preparation, hidden);
    List<Categorical> categories = preparation.categoricals();
    double parameters =
        categories.stream().mapToDouble(column -> (double) column.idCount() * width(column)).sum();
    for (int i = 1; i < widths.size(); i++) {
      parameters += (widths.get(i - 1) + 1.0) * widths.get(i);
    }
    requireRoom(parameters, shape(preparation, hidden), "narrow --hidden");
    List<Layer> layers = new ArrayList<>();
    if (!categories.isEmpty()) {
      List<Layer> branches = new ArrayList<>();
      for (Categorical column : categories) {
        branches.add(
            Layers.sequential(
                Layers.input(column.input()),
                Layers.embedding(column.idCount(), width(column)).weightInit(FIRST_VECTORS)));
      }
      if (preparation.featureCount() > 0) {
        branches.add(Layers.identity());
      }
      layers.add(Layers.concat(branches.toArray(Layer[]::new)));
    }
    for (int i = 1; i < widths.size(); i++) {
      if (i > 1) {
        layers.add(Layers.relu());
      }
      layers.add(Layers.linear(widths.get(i - 1), widths.get(i)));
    }
    return Network.of(seed, layers.toArray(Layer[]::new));
  }

  /** Linear layers with ReLU between them, on one column of numbers, which is flattened first. */
  public static Network perceptron(ColumnMoments input, int[] hidden, long outputs, long seed) {
    List<Layer> layers = new ArrayList<>();
    if (input.rank() > 1) {
      layers.add(Layers.flatten());
    }
    long width = Math.max(1, input.width());
    double parameters = 0;
    for (long next :
        LongStream.concat(Arrays.stream(hidden).asLongStream(), LongStream.of(outputs)).toArray()) {
      layers.addAll(List.of(Layers.linear(width, next), Layers.relu()));
      parameters += (width + 1.0) * next;
      width = next;
    }
    if (parameters * DRIVER_BYTES_PER_PARAMETER > Runtime.getRuntime().maxMemory()) {
      throw new KindlingException(
          String.format(
              Locale.ROOT,
              "the network would have %,.0f parameters, and the driver needs %d bytes of heap for each; lower hiddenLayers, or raise --driver-memory",
              parameters,
              DRIVER_BYTES_PER_PARAMETER));
    }
    return Network.of(seed, layers.subList(0, layers.size() - 1).toArray(Layer[]::new));
  }

  /**
   * Sets row 0 of each trained embedding, which unseen values use, to the mean of the other rows. A
   * column with missing values is left alone, since those have trained its row 0.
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
    network.loadWeights(weights);
  }

  private static int width(Categorical column) {
    return (int) Math.min(WIDEST_EMBEDDING, 1 + Math.ceil(Math.sqrt(column.idCount())));
  }

  /** The widths of the layers, such as "64-256-10". */
  public static String shape(Preparation preparation, List<Integer> hidden) {
    return widths(preparation, hidden).stream()
        .map(String::valueOf)
        .collect(Collectors.joining("-"));
  }

  private static List<Integer> widths(Preparation preparation, List<Integer> hidden) {
    List<Integer> widths = new ArrayList<>(hidden);
    widths.add(
        0,
        preparation.featureCount()
            + preparation.categoricals().stream().mapToInt(DefaultNetwork::width).sum());
    widths.add(outputs(preparation));
    return widths;
  }

  /** How many values a network must give for a row: one for each class, or one number. */
  public static int outputs(Preparation preparation) {
    return Math.max(1, preparation.target().classes().size());
  }

  /** Refuses a network that the driver's heap is too small to train. */
  public static void requireRoom(double parameters, String which, String remedy) {
    long room = Runtime.getRuntime().maxMemory() / DRIVER_BYTES_PER_PARAMETER;
    if (parameters > (double) room) {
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
}
