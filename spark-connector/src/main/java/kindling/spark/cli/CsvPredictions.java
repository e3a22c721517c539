package kindling.spark.cli;

import static kindling.spark.internal.MessageText.counted;
import static kindling.spark.internal.MessageText.quoted;

import com.esotericsoftware.kryo.DefaultSerializer;
import com.esotericsoftware.kryo.serializers.JavaSerializer;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.Spliterators;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import kindling.DType;
import kindling.DataException;
import kindling.Device;
import kindling.nn.internal.Categorical;
import kindling.nn.internal.CellText;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Preparation;
import kindling.spark.table.prepare.BatchIterator;
import kindling.spark.table.prepare.FeatureEncoder;
import kindling.spark.table.read.RawTable;
import kindling.spark.tensor.internal.BroadcastNetwork;
import kindling.spark.tensor.internal.BroadcastNetwork.GpuCopy;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.storage.StorageLevel;

/**
 * A table's rows with their predictions, as CSV that is cached on the executors until it is
 * written. All rows are scored before any is written, so a bad one leaves no partial output.
 */
final class CsvPredictions implements AutoCloseable {
  /** About how many characters the driver holds at a time. */
  private static final long FETCH = 1 << 24;

  /** Takes the text piece by piece. */
  interface Sink {
    void write(String text) throws IOException;
  }

  @DefaultSerializer(JavaSerializer.class)
  private record Block(String text, Counts counts) implements Serializable {}

  /** {@code unknown} counts each column's missing numbers, or its unseen categories. */
  @DefaultSerializer(JavaSerializer.class)
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Counts(long blocks, long rows, long characters, long[] unknown)
      implements Serializable {
    Counts plus(Counts other) {
      long[] both = new long[unknown.length];
      Arrays.setAll(both, i -> unknown[i] + other.unknown[i]);
      return new Counts(
          blocks + other.blocks, rows + other.rows, characters + other.characters, both);
    }
  }

  private final List<String> header;
  private final Preparation preparation;
  private final BroadcastNetwork network;
  private final JavaRDD<Block> blocks;
  private final Consumer<String> notes;
  private List<Counts> partitions = List.of();

  CsvPredictions(
      JavaSparkContext context,
      SavedModel model,
      RawTable table,
      Device device,
      Consumer<String> notes) {
    this.notes = notes;
    preparation = model.preparation();
    FeatureEncoder encoder = new FeatureEncoder(preparation, table);
    header = header(table.columns(), preparation.target().classes(), notes);
    network = new BroadcastNetwork(context.sc(), model.network(), device, GpuCopy.PER_TASK);
    blocks =
        blocks(table.rows(), header.size(), encoder, network)
            .persist(StorageLevel.MEMORY_AND_DISK());
  }

  /** The table's columns and the added ones, which get a suffix if their names are taken. */
  private static List<String> header(
      List<String> columns, List<String> classes, Consumer<String> notes) {
    List<String> added = new ArrayList<>(List.of("prediction"));
    classes.forEach(name -> added.add("probability_" + name));
    Set<String> taken = new HashSet<>(columns);
    String suffix = "";
    for (int n = 2; clashes(added, suffix, taken); n++) {
      suffix = "_" + n;
    }
    if (!suffix.isEmpty()) {
      notes.accept("the data has columns of the same names, so the added ones end in " + suffix);
    }
    List<String> header = new ArrayList<>(columns);
    for (String name : added) {
      header.add(name + suffix);
    }
    return header;
  }

  private static boolean clashes(List<String> names, String suffix, Set<String> taken) {
    return names.stream().anyMatch(name -> taken.contains(name + suffix));
  }

  private static JavaRDD<Block> blocks(
      JavaRDD<Object[]> rows, int width, FeatureEncoder encoder, BroadcastNetwork network) {
    return rows.mapPartitions(
        all -> {
          Preparation preparation =
              NetworkAccess.NETWORKS.preparation(network.onHost()).orElseThrow();
          return BatchIterator.mapped(
              new BatchIterator<>(all, width),
              batch -> block(batch, encoder, network, preparation));
        });
  }

  private static Block block(
      List<Object[]> rows,
      FeatureEncoder encoder,
      BroadcastNetwork network,
      Preparation preparation) {
    List<String> classes = preparation.target().classes();
    double[] features = encoder.encode(rows);
    Tensor input = Tensor.of(features).reshape(rows.size(), -1);
    Tensor output = network.predict(input).reshape(rows.size(), -1).to(DType.F64);
    double[] values = (classes.isEmpty() ? output : output.softmax(1)).toDoubleArray();
    int outputs = Math.max(1, classes.size());
    StringBuilder text = new StringBuilder();
    long[] unknown = new long[encoder.width()];
    for (int row = 0; row < rows.size(); row++) {
      Object[] cells = rows.get(row);
      text.append(
          line(cells, Arrays.copyOfRange(values, row * outputs, (row + 1) * outputs), classes));
      for (int column = 0; column < unknown.length; column++) {
        double code = features[row * unknown.length + column];
        if (preparation.columns().get(column) instanceof Categorical
            ? code == 0 && !CellText.of(cells[encoder.tableIndex(column)]).isEmpty()
            : code == Preparation.MISSING) {
          unknown[column]++;
        }
      }
    }
    return new Block(text.toString(), new Counts(1, rows.size(), text.length(), unknown));
  }

  private static String line(Object[] row, double[] values, List<String> classes) {
    if (!Arrays.stream(values).allMatch(Double::isFinite)) {
      throw new DataException(
          row[row.length - 1]
              + ": the network's output is not finite; look for a value far outside its column's"
              + " range");
    }
    List<Object> cells = new ArrayList<>(Arrays.asList(row).subList(0, row.length - 1));
    if (classes.isEmpty()) {
      cells.add(values[0]);
    } else {
      cells.add(
          classes.get(
              IntStream.range(0, values.length)
                  .reduce((best, i) -> values[i] > values[best] ? i : best)
                  .orElseThrow()));
      // Print probabilities as floats, which is the network's precision.
      Arrays.stream(values).forEach(value -> cells.add(Float.toString((float) value)));
    }
    return CsvText.line(cells);
  }

  /** Scores every row, and returns how many there are. */
  long score() {
    Counts none = new Counts(0, 0, 0, new long[preparation.columns().size()]);
    partitions = blocks.map(Block::counts).mapPartitions(parts -> total(none, parts)).collect();
    Counts all = total(none, partitions.iterator()).next();
    note(all, Categorical.class, "values that training did not see, scored as unknown: ");
    note(all, Preparation.Numeric.class, "missing numbers, scored as the training mean: ");
    return all.rows();
  }

  /** The header, and the rows that {@link #score} scored, in order. */
  void writeTo(Sink sink) throws IOException {
    sink.write(CsvText.line(header));
    for (int partition = 0; partition < partitions.size(); partition++) {
      Counts counts = partitions.get(partition);
      long step = Math.max(1, counts.blocks() * FETCH / Math.max(1, counts.characters()));
      for (long start = 0; start < counts.blocks(); start += step) {
        for (String text : slice(blocks, start, step).collectPartitions(new int[] {partition})[0]) {
          sink.write(text);
        }
      }
    }
  }

  private static Iterator<Counts> total(Counts none, Iterator<Counts> parts) {
    Counts sum = none;
    while (parts.hasNext()) {
      sum = sum.plus(parts.next());
    }
    return List.of(sum).iterator();
  }

  private static JavaRDD<String> slice(JavaRDD<Block> blocks, long start, long count) {
    return blocks.mapPartitions(
        all ->
            StreamSupport.stream(Spliterators.spliteratorUnknownSize(all, 0), false)
                .skip(start)
                .limit(count)
                .map(Block::text)
                .iterator());
  }

  private void note(Counts counts, Class<? extends Preparation.Column> kind, String words) {
    int shown = 10;
    List<Preparation.Column> columns = preparation.columns();
    List<String> found =
        IntStream.range(0, columns.size())
            .filter(i -> kind.isInstance(columns.get(i)) && counts.unknown()[i] > 0)
            .mapToObj(i -> counts.unknown()[i] + " in " + quoted(columns.get(i).name()))
            .toList();
    if (!found.isEmpty()) {
      notes.accept(
          words
              + found.stream().limit(shown).collect(Collectors.joining(", "))
              + (found.size() > shown
                  ? ", and some in " + counted(found.size() - shown, "more column")
                  : ""));
    }
  }

  @Override
  public void close() {
    if (!blocks.context().isStopped()) {
      blocks.unpersist(false);
      network.destroy();
    }
  }
}
