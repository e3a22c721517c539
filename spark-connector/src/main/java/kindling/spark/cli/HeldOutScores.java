package kindling.spark.cli;

import java.util.List;
import java.util.Optional;
import kindling.DataException;
import kindling.Device;
import kindling.nn.Network;
import kindling.spark.table.prepare.EncodedBatch;
import kindling.spark.table.prepare.LabelEncoder;
import kindling.spark.table.prepare.PreparedTable;
import kindling.spark.tensor.internal.BroadcastNetwork;
import kindling.spark.tensor.internal.BroadcastNetwork.GpuCopy;
import kindling.spark.train.internal.jobs.JobLabel;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * A network's scores on the held-out rows, which are computed on the executors.
 *
 * @param lines the figures, with the main one last
 * @param picture its errors, as SVG
 * @param warning if the network is no better than the baseline
 */
record HeldOutScores(List<String> lines, String picture, Optional<String> warning) {
  static final String NO_BETTER = "the model is no better than the baseline";

  /** A gain of fewer standard errors than this may be chance. */
  static final double SIGNIFICANT = 1.64;

  /** Some held-out rows' outputs, as {@code [rows, outputs]}, and their labels. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Scored(Tensor outputs, double[] labels) {}

  static HeldOutScores of(
      JavaSparkContext context,
      Network trained,
      Device device,
      JavaRDD<EncodedBatch> heldOut,
      PreparedTable prepared,
      int positive) {
    BroadcastNetwork network =
        new BroadcastNetwork(context.sc(), trained, device, GpuCopy.PER_TASK);
    try {
      return of(
          heldOut.map(batch -> new Scored(outputs(network, batch), batch.labels())),
          prepared.labels(),
          prepared.statistics().baseline(),
          positive);
    } finally {
      if (!context.sc().isStopped()) {
        network.destroy();
      }
    }
  }

  /** {@code baseline} is the training rows' commonest class, or their mean. */
  static HeldOutScores of(
      JavaRDD<Scored> heldOut, LabelEncoder labels, double baseline, int positive) {
    return JobLabel.run(
        heldOut.context(),
        "scoring the held-out rows",
        () ->
            labels.isRegression()
                ? RegressionErrors.scores(heldOut, labels.column(), baseline)
                : ClassificationErrors.scores(heldOut, labels.classes(), (int) baseline, positive));
  }

  /** The network's output for a batch, as {@code [rows, outputs]} on the host. */
  static Tensor outputs(BroadcastNetwork network, EncodedBatch batch) {
    return network.predict(batch.tensor()).reshape(batch.rows(), -1);
  }

  static DataException overflow() {
    return new DataException(
        "the network's output is not finite on a held-out row; lower --learning-rate, or look for"
            + " a value far outside its column's range");
  }
}
