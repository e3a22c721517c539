package kindling.spark.cli;

import static kindling.spark.internal.MessageText.quoted;

import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import kindling.spark.table.read.DecimalMark;
import kindling.spark.table.read.FileFormat;
import kindling.spark.table.read.RawTable;
import kindling.spark.table.read.ReadSettings;
import kindling.spark.table.read.TableReader;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The options that say how to read a table's files. */
final class ReadOptions {
  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      converter = FormatConverter.class,
      description = FileFormat.NAMES + ". Default: by the file's name.")
  @Nullable FileFormat format;

  @Option(
      names = "--separator",
      paramLabel = "CHAR",
      converter = SeparatorConverter.class,
      description = "One character, or tab. Default: the one of , ; | and tab in the header.")
  @Nullable Character separator;

  @Option(
      names = "--decimal",
      paramLabel = "point|comma",
      converter = DecimalMarkConverter.class,
      description = "The decimal mark. Default: the one that the numbers show.")
  @Nullable DecimalMark decimal;

  @Option(
      names = "--skip-lines",
      paramLabel = "N",
      converter = CountConverter.class,
      description = "Lines to leave out at the top. Default: those above a CSV file's header.")
  @Nullable Integer skipLines;

  @Option(
      names = "--encoding",
      paramLabel = "NAME",
      converter = EncodingConverter.class,
      description = "Of a text file, such as windows-1252 or UTF-16. Default: UTF-8.")
  Charset encoding = StandardCharsets.UTF_8;

  /** Reads the table at a path with these options, or the embedded digits if the path is null. */
  RawTable open(
      CommandSession session,
      @Nullable String path,
      List<String> expected,
      Consumer<String> notes) {
    if (path == null) {
      return TableReader.readEmbedded(
          session.spark(), "the embedded digits", "/kindling/spark/cli/digits.csv", notes);
    }
    ReadSettings settings = new ReadSettings(format, separator, decimal, skipLines, encoding);
    return TableReader.read(session.spark(), path, settings, expected, notes);
  }

  static final class FormatConverter implements ITypeConverter<FileFormat> {
    @Override
    public FileFormat convert(String text) {
      return FileFormat.named(text)
          .orElseThrow(
              () -> new TypeConversionException(quoted(text) + " is not " + FileFormat.NAMES));
    }
  }

  static final class SeparatorConverter implements ITypeConverter<Character> {
    @Override
    public Character convert(String text) {
      if (text.equalsIgnoreCase("tab") || text.equals("\\t")) {
        return '\t';
      }
      if (!text.matches("[^\\p{Alnum}\"\\r\\n.+-]") || text.length() != 1) {
        throw new TypeConversionException(
            quoted(text) + " is neither tab nor one character that no number holds");
      }
      return text.charAt(0);
    }
  }

  static final class DecimalMarkConverter implements ITypeConverter<DecimalMark> {
    @Override
    public DecimalMark convert(String text) {
      return switch (text.toLowerCase(Locale.ROOT)) {
        case "point", "." -> DecimalMark.POINT;
        case "comma", "," -> DecimalMark.COMMA;
        default -> throw new TypeConversionException(quoted(text) + " is not point or comma");
      };
    }
  }

  static final class CountConverter implements ITypeConverter<Integer> {
    @Override
    public Integer convert(String text) {
      if (!text.matches("\\d{1,9}")) {
        throw new TypeConversionException(quoted(text) + " is not a whole number of at least 0");
      }
      return Integer.valueOf(text);
    }
  }

  static final class EncodingConverter implements ITypeConverter<Charset> {
    @Override
    public Charset convert(String text) {
      try {
        return Charset.forName(text);
      } catch (IllegalArgumentException unknown) {
        throw new TypeConversionException(
            quoted(text) + " is not an encoding such as UTF-8, windows-1252 or UTF-16");
      }
    }
  }
}
