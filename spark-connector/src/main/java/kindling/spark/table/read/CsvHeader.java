package kindling.spark.table.read;

import static kindling.spark.internal.MessageText.counted;
import static kindling.spark.internal.MessageText.quoted;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import kindling.DataException;
import kindling.nn.internal.ColumnNames;
import kindling.spark.table.read.CsvParser.Malformed;
import kindling.spark.table.read.CsvParser.Row;
import org.jspecify.annotations.Nullable;

/**
 * A CSV file's header and separator. The header is the line that holds most of the expected column
 * names, and the separator is the one that splits that line into them. Among equals, the first line
 * that is as wide as the table wins.
 *
 * @param line counted from one
 * @param names an empty one heads a column with no name
 */
record CsvHeader(char separator, long line, List<String> names) implements Serializable {
  private static final int LINES_SEARCHED = 100;
  private static final int ROWS_SAMPLED = 250;
  private static final long CHARACTERS_SAMPLED = 4 << 20;

  /**
   * A row that may be the header, as one separator splits it.
   *
   * @param fault the first record above it that could not be split
   * @param wide whether it is as wide as most rows
   */
  private record Candidate(
      char separator,
      Row row,
      List<Row> above,
      @Nullable Malformed fault,
      long matches,
      boolean wide) {}

  /**
   * A file's first rows that are not empty, as one separator splits them, and the first record that
   * it could not split.
   */
  private record Sample(char separator, List<Row> rows, @Nullable Malformed fault) {}

  static CsvHeader find(
      TextFiles files,
      ReadSettings settings,
      FileFormat format,
      List<String> expected,
      Consumer<String> notes) {
    Set<String> wanted = expected.stream().map(ColumnNames::loose).collect(Collectors.toSet());
    List<Sample> samples = samples(files, settings, format);
    int searched = settings.skipLines() == null ? LINES_SEARCHED : 1;
    Candidate best =
        samples.stream()
            .flatMap(sample -> candidates(sample, searched, wanted).stream())
            .min(
                Comparator.<Candidate>comparingLong(each -> -each.matches())
                    .thenComparing(each -> !each.wide())
                    .thenComparingLong(each -> each.row().location().number())
                    .thenComparingInt(each -> -each.row().width()))
            .orElse(null);
    if (best == null || best.matches() == 0) {
      Malformed fault = best == null || !best.wide() ? samples.get(0).fault() : best.fault();
      if (fault != null) {
        throw fault.refusal();
      }
    }
    if (best == null) {
      throw new DataException(
          files.files().get(0).name()
              + (settings.skipLines() == null
                  ? " is empty; it needs a header and rows"
                  : " has no header after --skip-lines " + settings.skipLines()));
    }
    check(best, wanted.size(), settings);
    long line = best.row().location().number();
    if (!best.above().isEmpty() || best.fault() != null) {
      notes.accept("skipped " + counted(line - 1, "line") + " above the header");
    }
    return new CsvHeader(best.separator(), line, best.row().names());
  }

  /**
   * One sample for each possible separator. The settings or Excel's sep= line may allow only one.
   */
  private static List<Sample> samples(TextFiles files, ReadSettings settings, FileFormat format) {
    int skip = settings.skipLines() == null ? 0 : settings.skipLines();
    List<Character> separators =
        format == FileFormat.TSV ? List.of('\t', ',', ';', '|') : List.of(',', ';', '\t', '|');
    try (LineReader lines = files.first()) {
      lines.skip(skip);
      String first = lines.next();
      if (first != null && first.matches("(?i)\"?sep=.\"?[,;\\s]*")) {
        separators = List.of(first.charAt(first.indexOf('=') + 1));
        skip++;
      }
    }
    List<Sample> samples = new ArrayList<>();
    for (char separator :
        settings.separator() == null ? separators : List.of(settings.separator())) {
      samples.add(sample(files, skip, separator));
    }
    return samples;
  }

  private static Sample sample(TextFiles files, int skip, char separator) {
    List<Row> rows = new ArrayList<>();
    Malformed fault = null;
    try (LineReader lines = files.first()) {
      lines.skip(skip);
      CsvParser records = new CsvParser(lines, separator);
      long characters = 0;
      for (int i = 0; i < ROWS_SAMPLED && characters < CHARACTERS_SAMPLED; ) {
        try {
          Row row = records.next();
          if (row == null) {
            break;
          }
          characters += row.cells().stream().mapToLong(cell -> cell.length() + 1L).sum();
          if (row.width() > 0) {
            rows.add(row);
            i++;
          }
        } catch (Malformed e) {
          // Not an error yet: the record may be a title, or need another separator.
          fault = fault == null ? e : fault;
          i++;
        }
      }
    }
    return new Sample(separator, rows, fault);
  }

  private static List<Candidate> candidates(Sample sample, int searched, Set<String> wanted) {
    List<Row> rows = sample.rows();
    Malformed fault = sample.fault();
    int usual = Math.max(2, usualWidth(rows));
    int widestWords = 0;
    List<Candidate> candidates = new ArrayList<>();
    for (int i = 0; i < Math.min(rows.size(), searched); i++) {
      Row row = rows.get(i);
      List<String> names = row.names();
      boolean numbers =
          names.stream()
              .anyMatch(
                  name -> DecimalMark.isNumber(name) && !wanted.contains(ColumnNames.loose(name)));
      // A row with numbers is data, not a header, if an equally wide row of words precedes it.
      if (!numbers || row.width() > widestWords) {
        candidates.add(
            new Candidate(
                sample.separator(),
                row,
                rows.subList(0, i),
                fault != null && fault.line() < row.location().number() ? fault : null,
                names.stream().map(ColumnNames::loose).distinct().filter(wanted::contains).count(),
                row.width() >= usual));
      }
      widestWords = numbers ? widestWords : Math.max(widestWords, row.width());
    }
    return candidates;
  }

  /** The commonest width of a row; the greatest among equally common ones. */
  private static int usualWidth(List<Row> rows) {
    return rows.stream()
        .collect(Collectors.groupingBy(Row::width, Collectors.counting()))
        .entrySet()
        .stream()
        .max(Map.Entry.<Integer, Long>comparingByValue().thenComparing(Map.Entry.comparingByKey()))
        .map(Map.Entry::getKey)
        .orElse(0);
  }

  private static void check(Candidate header, int wanted, ReadSettings settings) {
    RowLocation location = header.row().location();
    List<String> names = header.row().names();
    boolean named = wanted > 1 && header.matches() == wanted;
    if (settings.skipLines() == null
        && !named
        && names.stream().allMatch(name -> name.isEmpty() || DecimalMark.isNumber(name))) {
      throw location.error(
          "the file has no header; add a line of column names or, if these numbers are the names,"
              + " give --skip-lines "
              + (location.number() - 1));
    }
    if (names.size() == 1 && wanted > 0 && header.matches() == 0) {
      throw location.error(
          quoted(names.get(0))
              + " is not a header of two or more columns; give --separator, --skip-lines or"
              + " --format");
    }
    for (Row row : header.above()) {
      if (row.width() >= names.size() && row.names().stream().anyMatch(DecimalMark::isNumber)) {
        throw row.location()
            .error(
                "a row with numbers stands above the header on line "
                    + location.number()
                    + "; move it down, or give --skip-lines "
                    + (location.number() - 1)
                    + " to leave it out");
      }
    }
    Set<String> seen = new HashSet<>();
    for (String name : names) {
      if (!name.isEmpty() && !seen.add(name)) {
        throw location.error(
            "two columns are called "
                + quoted(name)
                + "; rename one or, if this is not the header, add one or give --skip-lines");
      }
    }
  }
}
