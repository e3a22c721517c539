package kindling.spark.table.read;

import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import kindling.DataException;
import kindling.spark.table.read.FileFormat.Feature;
import org.jspecify.annotations.Nullable;

/**
 * What the user says about a table's files. A null setting is worked out from the files.
 *
 * @param skipLines how many lines to leave out at the top of each file
 */
public record ReadSettings(
    @Nullable FileFormat format,
    @Nullable Character separator,
    @Nullable DecimalMark decimal,
    @Nullable Integer skipLines,
    Charset encoding) {
  public static final ReadSettings DEFAULTS =
      new ReadSettings(null, null, null, null, StandardCharsets.UTF_8);

  /** Refuses a setting that would have no effect on this format. */
  void requireSupportedBy(FileFormat found) {
    require(found, Feature.SEPARATOR, separator != null, "--separator");
    require(found, Feature.DECIMAL_COMMA, decimal == DecimalMark.COMMA, "--decimal comma");
    require(found, Feature.TEXT, skipLines != null, "--skip-lines");
    require(found, Feature.TEXT, !encoding.equals(StandardCharsets.UTF_8), "--encoding");
  }

  private static void require(FileFormat found, Feature feature, boolean given, String option) {
    if (given && !found.has(feature)) {
      throw new DataException(
          option + " does not apply to " + found + "; leave it out, or give --format");
    }
  }
}
