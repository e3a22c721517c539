package kindling.spark.table.read;

import static java.time.format.DateTimeFormatter.ISO_LOCAL_DATE_TIME;
import static kindling.spark.internal.MessageText.listed;

import java.io.IOException;
import java.net.URI;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import kindling.DataException;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimeUnit;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimestampLogicalTypeAnnotation;
import org.apache.parquet.schema.Type;
import org.apache.spark.SparkThrowable;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.datasources.DataSource;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.jdk.javaapi.CollectionConverters;

/** Reads Parquet with Spark SQL. */
final class ParquetReader {
  private static final String PANDAS_INDEX = "__index_level_0__";

  private ParquetReader() {}

  static RawTable read(
      SparkSession shared, FileListing listing, DecimalMark mark, Consumer<String> notes) {
    Map<String, Boolean> nanos = new HashMap<>();
    for (Type column : commonColumns(listing)) {
      if (column.getLogicalTypeAnnotation() instanceof TimestampLogicalTypeAnnotation time
          && time.getUnit() == TimeUnit.NANOS) {
        nanos.put(column.getName(), time.isAdjustedToUTC());
      }
    }
    try {
      Dataset<Row> frame = load(shared, listing);
      ColumnFlattener flattener = scan(frame, nanos);
      List<String> columns = flattener.columns(listing.location(), notes);
      if (columns.contains(PANDAS_INDEX)) {
        notes.accept(
            "pandas saved its index as a column; if it only numbers the rows, train with --ignore "
                + PANDAS_INDEX);
      }
      JavaRDD<Object[]> rows = rows(frame, listing, nanos, flattener, columns.size());
      return new RawTable(listing.location(), columns, rows, mark);
    } catch (Exception e) {
      // Scala throws its exceptions without declaring them.
      if (e instanceof SparkThrowable failure && isOfTheData(failure)) {
        String cause = String.valueOf(e.getMessage()).lines().findFirst().orElse("");
        throw new DataException(listing.location() + " cannot be read: " + cause, e);
      }
      throw e;
    }
  }

  private static boolean isOfTheData(SparkThrowable failure) {
    return String.valueOf(failure.getCondition())
        .matches(".*(READ_FILE|PARQUET|SCHEMA|COLUMN|PARTITION|DIRECTORY).*");
  }

  /**
   * The first file's columns. Other columns in any file are refused, since Spark would silently
   * fill the gaps with nulls.
   */
  private static List<Type> commonColumns(FileListing listing) {
    List<Type> first = columnsOf(listing.files().get(0));
    List<String> names = first.stream().map(Type::getName).toList();
    for (DataFile.Stored file : listing.files().subList(1, listing.files().size())) {
      List<String> own = columnsOf(file).stream().map(Type::getName).toList();
      if (!Set.copyOf(own).equals(Set.copyOf(names))) {
        throw new DataException(
            file.name() + ": every file needs the first file's columns, " + listed(names));
      }
    }
    return first;
  }

  private static List<Type> columnsOf(DataFile.Stored file) {
    try (ParquetFileReader reader =
        ParquetFileReader.open(
            HadoopInputFile.fromPath(new Path(file.uri()), file.hadoop().value()))) {
      return reader.getFileMetaData().getSchema().getFields();
    } catch (IOException e) {
      throw DataFile.unreadable(file.name(), e);
    } catch (RuntimeException e) {
      throw new DataException(
          file.name() + " is not Parquet, or is cut short; copy it again, or give --format", e);
    }
  }

  private static Dataset<Row> load(SparkSession shared, FileListing listing) {
    // A new session, so that these settings do not change the caller's.
    SparkSession spark = shared.newSession();
    spark.conf().set("spark.sql.caseSensitive", true);
    spark.conf().set("spark.sql.legacy.parquet.nanosAsLong", true);
    spark.conf().set("spark.sql.files.ignoreCorruptFiles", false);
    spark.conf().set("spark.sql.files.ignoreMissingFiles", false);
    // Keep partition values as text, so that the folder code=007 gives 007 and not 7.
    spark.conf().set("spark.sql.sources.partitionColumnTypeInference.enabled", false);
    return spark
        .read()
        .options(listing.settings())
        .option(DataSource.GLOB_PATHS_KEY(), false)
        .option("mergeSchema", true)
        .parquet(listing.root().toString());
  }

  private static ColumnFlattener scan(Dataset<Row> frame, Map<String, Boolean> nanos) {
    ColumnFlattener all = new ColumnFlattener();
    all.learn(blank(frame.schema()));
    frame
        .javaRDD()
        .mapPartitions(
            rows -> {
              ColumnFlattener part = new ColumnFlattener();
              rows.forEachRemaining(row -> part.learn(fields(row, nanos)));
              return List.of(part).iterator();
            })
        .collect()
        .forEach(all::add);
    return all;
  }

  /** A row of nulls, so that the columns are the schema's whatever the rows hold. */
  private static Map<String, @Nullable Object> blank(StructType schema) {
    Map<String, @Nullable Object> fields = new LinkedHashMap<>();
    for (StructField field : schema.fields()) {
      fields.put(field.name(), field.dataType() instanceof StructType inner ? blank(inner) : null);
    }
    return fields;
  }

  private static JavaRDD<Object[]> rows(
      Dataset<Row> frame,
      FileListing listing,
      Map<String, Boolean> nanos,
      ColumnFlattener flattener,
      int width) {
    Map<String, String> names = new HashMap<>();
    listing.files().forEach(file -> names.put(file.uri().getPath(), file.name()));
    Column source = frame.metadataColumn("_metadata");
    return frame
        .select(
            source.getField("file_path").as("file"),
            source.getField("row_index").as("index"),
            functions.struct(functions.col("*")).as("cells"))
        // Spark orders splits by size, so its own order changes with the number of cores.
        .orderBy("file", "index")
        .javaRDD()
        .map(
            row -> {
              String path = URI.create(row.getString(0)).getPath();
              RowLocation location =
                  RowLocation.row(names.getOrDefault(path, path), row.getLong(1) + 1);
              return flattener.row(fields(row.getStruct(2), nanos), width, location);
            });
  }

  /**
   * @param nanos the columns of nanosecond timestamps, which pandas writes and Spark reads as
   *     numbers, and whether each is in UTC
   */
  private static Map<String, @Nullable Object> fields(Row row, Map<String, Boolean> nanos) {
    StructField[] schema = row.schema().fields();
    Map<String, @Nullable Object> fields = new LinkedHashMap<>();
    for (int i = 0; i < schema.length; i++) {
      Object value = row.get(i);
      Boolean utc = nanos.get(schema[i].name());
      if (utc != null && value instanceof Long count) {
        Instant time = Instant.ofEpochSecond(0, count);
        value = utc ? time : LocalDateTime.ofInstant(time, ZoneOffset.UTC);
      }
      fields.put(schema[i].name(), plain(value));
    }
    return fields;
  }

  /**
   * Converts a value of Spark SQL to the maps, lists and cells that {@link ColumnFlattener} takes.
   */
  private static @Nullable Object plain(@Nullable Object value) {
    if (value == null || value instanceof Number || value instanceof Boolean) {
      return value;
    } else if (value instanceof Row row) {
      return fields(row, Map.of());
    } else if (value instanceof Vector vector) {
      return elements(vector);
    } else if (value instanceof org.apache.spark.mllib.linalg.Vector vector) {
      return elements(vector.asML());
    } else if (value instanceof scala.collection.Seq<?> sequence) {
      List<@Nullable Object> elements = new ArrayList<>();
      CollectionConverters.asJava(sequence).forEach(element -> elements.add(plain(element)));
      return elements;
    } else if (value instanceof scala.collection.Map<?, ?> map) {
      Map<String, @Nullable Object> entries = new LinkedHashMap<>();
      CollectionConverters.asJava(map)
          .forEach((key, entry) -> entries.put(String.valueOf(plain(key)), plain(entry)));
      return ColumnFlattener.json(entries);
    } else if (value instanceof Timestamp time) {
      return time.toInstant().toString();
    } else if (value instanceof byte[] bytes) {
      return Base64.getEncoder().encodeToString(bytes);
    }
    return value instanceof LocalDateTime time
        ? ISO_LOCAL_DATE_TIME.format(time)
        : value.toString();
  }

  /**
   * A vector's elements. A sparse vector may be huge, so one that is too wide becomes a list just
   * over the limit, which is refused later.
   */
  private static List<Double> elements(Vector vector) {
    return vector.size() > RawTable.MAX_COLUMNS
        ? Collections.nCopies(RawTable.MAX_COLUMNS + 1, 0.0)
        : Arrays.stream(vector.toArray()).boxed().toList();
  }
}
