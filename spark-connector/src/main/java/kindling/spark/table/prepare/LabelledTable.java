package kindling.spark.table.prepare;

import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.function.Predicate;
import kindling.nn.internal.Preparation;
import kindling.spark.table.read.RawTable;
import org.apache.spark.api.java.JavaRDD;

/** The rows of a table that have a label, each marked as a training row or a held-out row. */
final class LabelledTable {
  /** A labelled row. Its last cell is its location in the files. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Example(Object[] cells, boolean heldOut) {
    Object location() {
      return cells[cells.length - 1];
    }
  }

  /** Decides whether a row is held out, from its position among the labelled rows. */
  interface Split extends Serializable {
    boolean holdsOut(long row);
  }

  private final RawTable raw;
  private final LabelEncoder labels;
  private final int label;
  private final long[] starts;
  private final Split split;

  LabelledTable(RawTable raw, LabelEncoder labels, int label, long[] starts, Split split) {
    this.raw = raw;
    this.labels = labels;
    this.label = label;
    this.starts = starts;
    this.split = split;
  }

  RawTable raw() {
    return raw;
  }

  LabelEncoder labels() {
    return labels;
  }

  int label() {
    return label;
  }

  JavaRDD<Example> rows() {
    return rows(raw.rows(), labels, label, starts, split);
  }

  private static JavaRDD<Example> rows(
      JavaRDD<Object[]> all, LabelEncoder labels, int label, long[] starts, Split split) {
    return all.filter(row -> labels.isGiven(row[label]))
        .mapPartitionsWithIndex(
            (partition, rows) ->
                new Iterator<Example>() {
                  private long position = starts[partition];

                  @Override
                  public boolean hasNext() {
                    return rows.hasNext();
                  }

                  @Override
                  public Example next() {
                    return new Example(rows.next(), split.holdsOut(position++));
                  }
                },
            false);
  }

  /** Encodes the rows. {@code weight} is the weight column's index, or negative for none. */
  JavaRDD<EncodedBatch> batches(Preparation preparation, int weight) {
    FeatureEncoder encoder = new FeatureEncoder(preparation, raw);
    EncodedBatch.Builder builder =
        new EncodedBatch.Builder(
            encoder, labels, label, weight, weight < 0 ? "" : raw.columns().get(weight));
    int width = raw.columns().size() + labels.classes().size();
    return rows()
        .mapPartitions(rows -> new BatchIterator<>(rows, width))
        .flatMap(
            batch ->
                List.of(
                        builder.build(only(batch, Predicate.not(Example::heldOut)), false),
                        builder.build(only(batch, Example::heldOut), true))
                    .iterator())
        .filter(batch -> batch.rows() > 0);
  }

  private static List<Object[]> only(List<Example> batch, Predicate<Example> test) {
    return batch.stream().filter(test).map(Example::cells).toList();
  }
}
