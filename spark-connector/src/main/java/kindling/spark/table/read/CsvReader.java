package kindling.spark.table.read;

import static kindling.spark.internal.MessageText.counted;
import static kindling.spark.internal.MessageText.listed;
import static kindling.spark.internal.MessageText.quoted;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kindling.DataException;
import kindling.nn.internal.ColumnNames;
import kindling.spark.table.read.CsvParser.Row;
import org.jspecify.annotations.Nullable;

/** Reads CSV and TSV. */
final class CsvReader {
  private static final Pattern TOTAL = Pattern.compile("(?i)\\s*(grand )?(totals?|sum):?\\s*");

  private CsvReader() {}

  static RawTable read(
      TextFiles files,
      ReadSettings settings,
      FileFormat format,
      List<String> expected,
      Consumer<String> notes) {
    CsvHeader header = CsvHeader.find(files, settings, format, expected, notes);
    Contents contents = files.scan(() -> new Contents(header));
    if (contents.emptyRows > 0) {
      notes.accept("skipped " + counted(contents.emptyRows, "row") + " with every value empty");
    }
    if (contents.repeatedHeaders > 0) {
      notes.accept("skipped " + counted(contents.repeatedHeaders, "repeat") + " of the header");
    }
    if (contents.total != null) {
      notes.accept(
          contents.total + " may be a total, but is read as a row; if it is one, remove it");
    }
    int[] kept =
        IntStream.range(0, header.names().size())
            .filter(column -> !header.names().get(column).isEmpty() || contents.used[column])
            .toArray();
    List<String> columns = new ArrayList<>();
    for (int column : kept) {
      String name = nameOf(header, column);
      if (header.names().get(column).isEmpty()) {
        notes.accept(
            "a column with no name is called "
                + quoted(name)
                + "; if it only numbers the rows, train with --ignore "
                + name);
      }
      columns.add(name);
    }
    return new RawTable(
        files.name(),
        columns,
        files.rows(lines -> cursor(new Body(header, lines), kept)),
        mark(settings.decimal(), header, contents.marks, notes));
  }

  private static String nameOf(CsvHeader header, int column) {
    String name = header.names().get(column);
    if (name.isEmpty()) {
      name = "column" + (column + 1);
      while (header.names().contains(name)) {
        name += "_";
      }
    }
    return name;
  }

  private static DecimalMark mark(
      @Nullable DecimalMark given,
      CsvHeader header,
      List<DecimalMarkEvidence> evidence,
      Consumer<String> notes) {
    if (given == null) {
      return DecimalMarkEvidence.decide(evidence, header.separator());
    }
    String other = DecimalMarkEvidence.against(given, evidence);
    if (other != null) {
      notes.accept(other + ", which is text under this --decimal");
    }
    return given;
  }

  private static TextFiles.Cursor cursor(Body body, int[] kept) {
    return () -> {
      Row row = body.next();
      if (row == null) {
        return null;
      }
      Object[] cells = new Object[kept.length + 1];
      for (int i = 0; i < kept.length; i++) {
        cells[i] = row.cells().get(kept[i]);
      }
      cells[kept.length] = row.location();
      return cells;
    };
  }

  /** The rows below one file's header, each at least as wide as it. */
  private static final class Body {
    private final CsvParser records;
    private final List<String> names;
    private @Nullable List<String> ownNames;
    private long emptyRows;
    private long repeatedHeaders;

    Body(CsvHeader header, LineReader lines) {
      names = header.names();
      lines.skip(header.line() - 1);
      records = new CsvParser(lines, header.separator());
      if (header.line() > 1 && lines.location().number() < header.line() - 1) {
        throw lines.location().error("every file needs its header on line " + header.line());
      }
    }

    @Nullable Row next() {
      for (Row row = record(); row != null; row = record()) {
        int width = row.width();
        if (width == 0) {
          emptyRows += row.cells().size() > 1 || names.size() == 1 ? 1 : 0;
        } else if (ownNames == null) {
          ownNames = row.names();
          if (!loose(ownNames).equals(loose(names))) {
            throw row.location()
                .error("every file needs the first file's header, " + listed(names));
          }
        } else if (width > names.size() || row.cells().size() < names.size()) {
          throw ragged(row, width > names.size() ? width : row.cells().size());
        } else if (repeats(row, ownNames)) {
          repeatedHeaders++;
        } else {
          return row;
        }
      }
      return null;
    }

    private @Nullable Row record() {
      try {
        return records.next();
      } catch (CsvParser.Malformed e) {
        throw e.refusal();
      }
    }

    /**
     * Whether a row repeats the header. A header of numbers, or of one column, could equally be a
     * row of data, so it never counts as repeated.
     */
    private static boolean repeats(Row row, List<String> header) {
      return header.size() > 1
          && row.cells().get(1).equals(header.get(1))
          && row.names().equals(header)
          && !header.stream().allMatch(DecimalMark::isNumber);
    }

    private static List<String> loose(List<String> names) {
      return names.stream().map(ColumnNames::loose).toList();
    }

    private DataException ragged(Row row, int count) {
      return row.location()
          .error(
              "the row has "
                  + counted(count, "value")
                  + " and the header "
                  + counted(names.size(), "column")
                  + (count > names.size()
                      ? "; quote values that hold the separator, or give --separator or"
                          + " --skip-lines"
                      : "; complete the row, or remove it if it is a note or a total"));
    }
  }

  /**
   * The first pass over CSV files: which columns are not empty, and which decimal mark they use.
   */
  private static final class Contents implements TextFiles.Scan<Contents> {
    private static final long serialVersionUID = 1;

    /** Transient: only the reading task needs it, and Spark's Kryo cannot serialize a record. */
    private final transient CsvHeader header;

    private final boolean[] used;
    private final List<DecimalMarkEvidence> marks;
    private @Nullable RowLocation total;
    private long emptyRows;
    private long repeatedHeaders;

    Contents(CsvHeader header) {
      this.header = header;
      used = new boolean[header.names().size()];
      marks =
          new ArrayList<>(Stream.generate(DecimalMarkEvidence::new).limit(used.length).toList());
    }

    @Override
    public void read(LineReader lines) {
      List<String> names =
          IntStream.range(0, used.length).mapToObj(i -> nameOf(header, i)).toList();
      Body body = new Body(header, lines);
      Row last = null;
      for (Row row = body.next(); row != null; row = body.next()) {
        last = row;
        for (int column = 0; column < used.length; column++) {
          String cell = row.cells().get(column);
          used[column] |= !cell.isBlank();
          marks.get(column).add(names.get(column), cell, row.location());
        }
      }
      if (total == null && last != null && TOTAL.matcher(last.cells().get(0)).matches()) {
        total = last.location();
      }
      emptyRows += body.emptyRows;
      repeatedHeaders += body.repeatedHeaders;
    }

    @Override
    public void add(Contents later) {
      for (int column = 0; column < used.length; column++) {
        used[column] |= later.used[column];
        marks.get(column).add(later.marks.get(column));
      }
      total = total != null ? total : later.total;
      emptyRows += later.emptyRows;
      repeatedHeaders += later.repeatedHeaders;
    }
  }
}
