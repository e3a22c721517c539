package kindling.spark.cli;

import kindling.KindlingException;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Preparation;
import kindling.spark.io.internal.SparkPath;
import kindling.spark.table.prepare.ProblemType;

/** A model that {@code train} saved. */
record SavedModel(Network network, Preparation preparation) {
  static final String WEIGHTS = "weights.safetensors";

  static SavedModel load(String option, SparkPath folder) {
    folder.refuseIfOnlyLocal(WEIGHTS, "a model");
    try {
      Network network = Network.load(folder.locationText());
      return new SavedModel(
          network,
          NetworkAccess.NETWORKS
              .preparation(network)
              .filter(found -> !found.columns().isEmpty())
              .filter(
                  found ->
                      !found.target().classes().isEmpty() || found.target().means().size() == 1)
              .orElseThrow(
                  () ->
                      new KindlingException(
                          "this network was not saved with a table's columns and labels; give a"
                              + " folder that train --out wrote")));
    } catch (KindlingException e) {
      throw new KindlingException(option + " " + folder + ": " + e.getMessage(), e);
    }
  }

  ProblemType task() {
    return preparation.target().classes().isEmpty()
        ? ProblemType.REGRESSION
        : ProblemType.CLASSIFICATION;
  }
}
