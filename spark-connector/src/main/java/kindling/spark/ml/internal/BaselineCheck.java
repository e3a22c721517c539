package kindling.spark.ml.internal;

import static kindling.spark.internal.rows.FrameColumns.named;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import kindling.nn.CrossEntropy;
import kindling.nn.Loss;
import kindling.spark.internal.MessageText;
import kindling.spark.internal.rows.FrameColumns;
import kindling.train.History;
import kindling.train.Validation;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;

/** Compares a fit's loss with that of the best answer that ignores the inputs. */
public final class BaselineCheck {
  /** A smaller gain than this share of the baseline's loss is within chance. */
  private static final double LEAST_GAIN = 0.01;

  private static final int MOST_ROWS = 100_000;

  private BaselineCheck() {}

  /**
   * A note if the model is no better. It is empty too for other losses than cross-entropy and the
   * squared error of one number.
   *
   * @param rows those that were validated on, or else the training rows, with the labels that the
   *     loss saw
   * @param weight the column of their weights, or empty
   */
  public static Optional<String> note(
      History history, Loss loss, Dataset<Row> rows, String label, String weight) {
    boolean classes = loss instanceof CrossEntropy;
    if (!(classes || loss.equals(Loss.mse()))
        || !FrameColumns.isCell(rows.schema().apply(label).dataType())) {
      return Optional.empty();
    }
    Validation best = history.best().orElse(null);
    List<Double> epochs = history.epochLosses();
    double found = best != null ? best.loss() : epochs.get(epochs.size() - 1);
    long count = best != null ? best.evaluation().examples() : history.examples() / epochs.size();
    boolean weighted =
        !weight.isEmpty()
            && FrameColumns.isCell(FrameColumns.find(rows.schema(), weight).dataType());
    List<Row> sample =
        rows.select(
                named(label).cast(DataTypes.DoubleType),
                (weighted ? named(weight) : functions.lit(1)).cast(DataTypes.DoubleType))
            .where(functions.monotonically_increasing_id().mod(1 + count / MOST_ROWS).equalTo(0))
            .collectAsList();
    Map<Double, Double> shares = new TreeMap<>();
    double total = sample.stream().mapToDouble(row -> row.getDouble(1)).sum();
    sample.forEach(row -> shares.merge(row.getDouble(0), row.getDouble(1) / total, Double::sum));
    double baseline = classes ? entropy(shares) : variance(shares);
    return found >= (1 - LEAST_GAIN) * baseline
        ? Optional.of(
            "the model is no better than the baseline: its "
                + (best != null ? "validation" : "training")
                + " loss is "
                + MessageText.decimal(found)
                + ", and one answer for all rows has "
                + MessageText.decimal(baseline))
        : Optional.empty();
  }

  private static double entropy(Map<Double, Double> shares) {
    return shares.values().stream()
        .filter(share -> share > 0)
        .mapToDouble(share -> -share * Math.log(share))
        .sum();
  }

  private static double variance(Map<Double, Double> shares) {
    double mean =
        shares.entrySet().stream().mapToDouble(each -> each.getValue() * each.getKey()).sum();
    return shares.entrySet().stream()
        .mapToDouble(each -> each.getValue() * Math.pow(each.getKey() - mean, 2))
        .sum();
  }
}
