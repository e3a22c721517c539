package kindling.spark.cli;

import static kindling.spark.internal.MessageText.counted;
import static kindling.spark.internal.MessageText.quoted;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import kindling.KindlingException;
import kindling.nn.Layers;
import kindling.nn.Network;
import kindling.nn.internal.Categorical;
import kindling.nn.internal.DateColumn;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Preparation;
import kindling.nn.internal.TextColumn;
import kindling.nn.internal.VectorColumn;
import kindling.spark.io.internal.SparkPath;
import kindling.spark.table.prepare.DefaultNetwork;
import kindling.tensor.Tensor;

/** The JSON description of a network that {@code --network} names. */
final class NetworkFile {
  private static final int LARGEST_DESCRIPTION_MIB = 16;

  private NetworkFile() {}

  /** The network that a file describes, with new weights. */
  static Network read(SparkPath file, long seed) {
    file.refuseIfOnlyLocal("", "such a file");
    try (var source =
        file.location().open().orElseThrow(() -> new KindlingException("there is no such file"))) {
      if (source.length() > LARGEST_DESCRIPTION_MIB << 20) {
        throw new KindlingException(
            "a description has at most " + LARGEST_DESCRIPTION_MIB + " MiB");
      }
      String text = new String(source.stream().readAllBytes(), StandardCharsets.UTF_8);
      DefaultNetwork.requireRoom(Layers.fromJson(text), "that it describes", "make it smaller");
      return Network.fromJson(seed, text);
    } catch (IOException | KindlingException e) {
      throw new KindlingException("--network " + file + ": " + e.getMessage(), e);
    }
  }

  /**
   * Runs the network on one row with the greatest id of each category. If that fails, the error
   * says which inputs and outputs the table needs.
   */
  static void requireFit(Network network, Preparation preparation) {
    int[] starts = preparation.starts();
    double[] row = new double[preparation.width()];
    List<String> inputs = new ArrayList<>();
    for (int i = 0; i < preparation.columns().size(); i++) {
      Preparation.Column column = preparation.columns().get(i);
      String input = ", the input " + quoted(column.input()) + " of ";
      if (column instanceof Categorical ids) {
        row[starts[i]] = ids.idCount() - 1;
        inputs.add(input + ids.idCount() + " ids");
      } else if (column instanceof TextColumn text) {
        row[starts[i]] = text.buckets();
        inputs.add(input + "bags from " + (text.buckets() + 1) + " ids");
      } else if (column instanceof VectorColumn vectors) {
        inputs.add(input + "sparse vectors of " + counted(vectors.size(), "value"));
      } else if (column instanceof DateColumn date) {
        inputs.add(input + counted(date.featureCount(), "number"));
      }
    }
    try {
      Tensor output =
          NetworkAccess.NETWORKS
              .prepared(network, preparation.withRawOutput())
              .predict(Tensor.of(row, 1, row.length));
      if (output.dim() > 2 || output.numel() != DefaultNetwork.outputs(preparation)) {
        throw new KindlingException("its output for one row is " + Arrays.toString(output.shape()));
      }
    } catch (KindlingException e) {
      throw new KindlingException(
          "--network does not fit the data: "
              + e.getMessage()
              + "; it gets "
              + counted(preparation.featureCount(), "feature")
              + String.join("", inputs)
              + ", and must give "
              + counted(DefaultNetwork.outputs(preparation), "output"),
          e);
    }
  }
}
