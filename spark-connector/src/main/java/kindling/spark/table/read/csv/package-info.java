/**
 * Internal: reads CSV and other separated text. Start reading at {@link
 * kindling.spark.table.read.csv.CsvReader}.
 *
 * <p>Spark's CSV reader does not serve: with {@code multiLine} it gives each file to one task, and
 * without it, it cuts quoted line breaks. Its parser, univocity 2.9.1, takes one escape character
 * for a whole file, so it refuses a file that has both {@code ""} and {@code \"}. It also reads all
 * that follows an unclosed quote as one value, with no error, and the code to detect that and to
 * find each row's lines is as long as {@code CsvParser}.
 */
package kindling.spark.table.read.csv;
