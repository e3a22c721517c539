package kindling.spark.ml.internal;

import java.io.Serializable;
import java.util.Arrays;
import java.util.function.Function;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;
import scala.collection.Seq;

/** Columns that are made from a network's output. */
public final class OutputColumns {
  public interface Step extends Function<double[], Object>, Serializable {}

  private OutputColumns() {}

  /** Null stays null. */
  public static Column map(Column output, DataType type, Step step) {
    UDF1<@Nullable Seq<Number>, @Nullable Object> function =
        values -> {
          if (values == null) {
            return null;
          }
          double[] numbers = new double[values.size()];
          scala.collection.Iterator<Number> each = values.iterator();
          Arrays.setAll(numbers, i -> each.next().doubleValue());
          return step.apply(numbers);
        };
    return functions.udf(function, type).apply(output);
  }
}
