package kindling.spark.cli;

import static kindling.spark.cli.Wording.counted;
import static kindling.spark.cli.Wording.quoted;

import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import kindling.DataException;
import org.jspecify.annotations.Nullable;

/** Parses a partition's lines into at least one chunk, and stops at the first bad line. */
final class ChunkReader implements Iterator<Chunk> {
  /** Keeps a column of ids or prices from asking for an output layer of any size. */
  static final int MAX_CLASSES = 10_000;

  private static final int VALUES_PER_CHUNK = 1 << 16;

  private final CsvLayout layout;
  private final String file;
  private final Iterator<String> source;
  private final Cells splitter;
  private final int width;

  private boolean aboveRows;
  private boolean sawText;
  private boolean done;
  private long lines;
  private long rows;
  private int largestLabel;

  ChunkReader(CsvLayout layout, String file, boolean opensFile, Iterator<String> source) {
    this.layout = layout;
    this.file = file;
    this.source = source;
    splitter = new Cells(layout.separator());
    width = layout.featureNames().size();
    aboveRows = opensFile;
  }

  @Override
  public boolean hasNext() {
    return !done;
  }

  @Override
  public Chunk next() {
    if (done) {
      throw new NoSuchElementException();
    }
    int[] labels = new int[Math.max(1, VALUES_PER_CHUNK / width)];
    double[] features = new double[labels.length * width];
    int count = 0;
    @Nullable String problem = null;
    try {
      while (count < labels.length && source.hasNext()) {
        lines++;
        List<String> cells = splitter.of(source.next());
        if (aboveRows) {
          passHeader(cells);
        } else if (!cells.isEmpty()) {
          labels[count] = readRow(cells, features, count * width);
          largestLabel = Math.max(largestLabel, labels[count++]);
        }
      }
      if (aboveRows && sawText) {
        throw otherHeader();
      }
    } catch (DataException e) {
      problem = e.getMessage();
    }
    rows += count;
    done = problem != null || !source.hasNext();
    return new Chunk(
        Arrays.copyOf(features, count * width),
        Arrays.copyOf(labels, count),
        new Chunk.Tally(file, lines, rows, largestLabel, problem));
  }

  private void passHeader(List<String> cells) {
    sawText |= !cells.isEmpty();
    if (lines >= layout.headerLine() && sawText) {
      if (!cells.equals(layout.names())) {
        throw otherHeader();
      }
      aboveRows = false;
    }
  }

  private DataException otherHeader() {
    return new DataException(
        "every file needs the first file's header on line "
            + layout.headerLine()
            + ": "
            + Wording.listed(layout.names()));
  }

  /** Returns the label. */
  private int readRow(List<String> cells, double[] features, int offset) {
    List<String> names = layout.names();
    if (cells.size() > names.size()) {
      throw new DataException(
          widths(cells) + "; name every column, and quote values that hold the separator");
    }
    if (cells.size() < names.size()) {
      throw new DataException(
          widths(cells)
              + ", so "
              + quoted(names.get(names.size() - 1))
              + " is empty; fill it in or remove the row");
    }
    int next = offset;
    for (int column = 0; column < names.size(); column++) {
      String cell = cells.get(column);
      if (names.get(column).isEmpty()) {
        if (!cell.isEmpty()) {
          throw new DataException(
              "column "
                  + (column + 1)
                  + " holds "
                  + quoted(cell)
                  + " but has no name; name it, or remove it if it is an index");
        }
      } else if (column != layout.label()) {
        features[next++] = number(names.get(column), cell);
      }
    }
    return label(cells.get(layout.label()));
  }

  private String widths(List<String> cells) {
    return "the row has "
        + counted(cells.size(), "value")
        + " and the header "
        + counted(layout.names().size(), "column");
  }

  private double number(String column, String cell) {
    if (cell.isEmpty()) {
      throw new DataException(
          "column " + quoted(column) + " is empty; fill it in or remove the row");
    }
    try {
      return layout.decimal().parse(cell);
    } catch (DataException e) {
      throw new DataException(
          "column " + quoted(column) + " holds " + quoted(cell) + ", " + e.getMessage(), e);
    }
  }

  private int label(String cell) {
    if (cell.isEmpty() || DecimalMark.isNumber(cell)) {
      double value = number(layout.labelName(), cell);
      if (value >= 0 && value < MAX_CLASSES && value == Math.rint(value)) {
        return (int) value;
      }
    }
    throw new DataException(
        "column "
            + quoted(layout.labelName())
            + " holds "
            + quoted(cell)
            + ", but a label is a whole number from 0 to "
            + (MAX_CLASSES - 1)
            + "; number the classes from 0, or give another --label");
  }
}
