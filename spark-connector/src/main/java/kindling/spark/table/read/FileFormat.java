package kindling.spark.table.read;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The formats that {@link TableReader} reads, each with its features and its file extensions. */
public enum FileFormat {
  CSV(Set.of(Feature.TEXT, Feature.SEPARATOR, Feature.DECIMAL_COMMA), "csv"),
  TSV(Set.of(Feature.TEXT, Feature.SEPARATOR, Feature.DECIMAL_COMMA), "tsv", "tab"),
  JSONL(Set.of(Feature.TEXT, Feature.DECIMAL_COMMA), "jsonl", "ndjson", "json"),
  PARQUET(Set.of(Feature.DECIMAL_COMMA, Feature.PARTITION_FOLDERS), "parquet", "pq"),
  LIBSVM(Set.of(Feature.TEXT), "libsvm", "svm", "svmlight");

  /** All formats, as messages list them. It is a constant so that an annotation can use it. */
  public static final String NAMES = "csv, tsv, jsonl, parquet or libsvm";

  /** What a format may have. A setting that needs a feature is refused for a format without it. */
  enum Feature {
    /** Lines of text, which have an encoding and can be skipped. */
    TEXT,
    /** A character between the cells. */
    SEPARATOR,
    /** Cells of text, in which a number may be written with a decimal comma. */
    DECIMAL_COMMA,
    /** Files in folders such as {@code year=2024}. */
    PARTITION_FOLDERS
  }

  @SuppressWarnings("ImmutableEnumChecker") // Set.of is immutable.
  private final Set<Feature> features;

  @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
  private final List<String> extensions;

  FileFormat(Set<Feature> features, String... extensions) {
    this.features = features;
    this.extensions = List.of(extensions);
  }

  boolean has(Feature feature) {
    return features.contains(feature);
  }

  /** The format with this extension, in any letter case. */
  public static Optional<FileFormat> named(String word) {
    String extension = word.toLowerCase(Locale.ROOT);
    return Stream.of(values()).filter(format -> format.extensions.contains(extension)).findFirst();
  }

  /** The format that a file's extension shows, ignoring a compression suffix such as .gz. */
  static Optional<FileFormat> ofFile(String name) {
    String bare = name.replaceFirst("(?i)\\.(gz|bz2|deflate|lz4|snappy|zst)$", "");
    int dot = bare.lastIndexOf('.');
    return dot < 0 ? Optional.empty() : named(bare.substring(dot + 1));
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
