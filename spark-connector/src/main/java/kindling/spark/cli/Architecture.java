package kindling.spark.cli;

import static kindling.spark.cli.Wording.counted;
import static kindling.spark.cli.Wording.quoted;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import kindling.KindlingException;
import kindling.nn.Init;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.nn.Network;
import kindling.nn.internal.Categorical;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Preparation;
import kindling.spark.io.internal.SparkPath;
import kindling.tensor.Tensor;

/** Makes the networks that {@code train} begins with. */
final class Architecture {
  /** A weight, its gradient, Adam's two moments and as much again in transit, all in f32. */
  private static final int DRIVER_BYTES_PER_PARAMETER = 32;

  private static final int LARGEST_DESCRIPTION_MIB = 16;
  private static final int WIDEST_EMBEDDING = 16;

  /** Small, so that a value with few rows stays near the others. */
  private static final Init FIRST_VECTORS = Init.normal(0, 0.1);

  private Architecture() {}

  /** The numbers and an embedding of each category, side by side, and then linear layers. */
  static Network perceptron(Preparation preparation, List<Integer> hidden, long seed) {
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

  /**
   * Gives unseen values the mean of a trained {@link #perceptron}'s vectors, in each column where
   * no missing value has trained theirs.
   */
  static void centreUnseen(Network network, Preparation preparation, Predicate<String> hasGaps) {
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

  /** Such as "64-256-10". */
  static String shape(Preparation preparation, List<Integer> hidden) {
    return widths(preparation, hidden).stream()
        .map(String::valueOf)
        .collect(Collectors.joining("-"));
  }

  private static List<Integer> widths(Preparation preparation, List<Integer> hidden) {
    List<Integer> widths = new ArrayList<>(hidden);
    widths.add(
        0,
        preparation.featureCount()
            + preparation.categoricals().stream().mapToInt(Architecture::width).sum());
    widths.add(outputs(preparation));
    return widths;
  }

  private static int outputs(Preparation preparation) {
    return Math.max(1, preparation.target().classes().size());
  }

  /** The network that a file describes, with new weights. */
  static Network described(SparkPath file, long seed) {
    file.refuseIfOnlyLocal("", "such a file");
    try (var source =
        file.location().open().orElseThrow(() -> new KindlingException("there is no such file"))) {
      if (source.length() > LARGEST_DESCRIPTION_MIB << 20) {
        throw new KindlingException(
            "a description has at most " + LARGEST_DESCRIPTION_MIB + " MiB");
      }
      String text = new String(source.stream().readAllBytes(), StandardCharsets.UTF_8);
      requireRoom(parameters(Layers.fromJson(text)), "that it describes", "make it smaller");
      return Network.fromJson(seed, text);
    } catch (IOException | KindlingException e) {
      throw new KindlingException("--network " + file + ": " + e.getMessage(), e);
    }
  }

  private static double parameters(Layer layer) {
    return layer.parameters().stream()
            .mapToDouble(
                each -> Arrays.stream(each.shape()).asDoubleStream().reduce(1, (a, b) -> a * b))
            .sum()
        + layer.children().values().stream().mapToDouble(Architecture::parameters).sum();
  }

  /** Tries a described network on the last id of each category, and says what would fit. */
  static void requireFit(Network network, Preparation preparation) {
    double[] row =
        preparation.columns().stream()
            .mapToDouble(column -> column instanceof Categorical ids ? ids.idCount() - 1 : 0)
            .toArray();
    try {
      Tensor output =
          NetworkAccess.NETWORKS
              .prepared(network, preparation.withRawOutput())
              .predict(Tensor.of(row, 1, row.length));
      if (output.dim() > 2 || output.numel() != outputs(preparation)) {
        throw new KindlingException("its output for one row is " + Arrays.toString(output.shape()));
      }
    } catch (KindlingException e) {
      throw new KindlingException(
          "--network does not fit the data: "
              + e.getMessage()
              + "; it gets "
              + counted(preparation.featureCount(), "feature")
              + preparation.categoricals().stream()
                  .map(
                      ids -> ", the input " + quoted(ids.input()) + " of " + ids.idCount() + " ids")
                  .collect(Collectors.joining())
              + ", and must give "
              + counted(outputs(preparation), "output"),
          e);
    }
  }

  private static void requireRoom(double parameters, String which, String remedy) {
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
