package kindling.spark.ml.internal;

import java.util.Arrays;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;
import scala.Function1;
import scala.reflect.ClassTag;

/**
 * Makes parameters that hold text. Spark 4.0.0 and its successors have no constructor for them in
 * common.
 */
public final class TextParams {
  private TextParams() {}

  /** With choices, the value must be one of them, in any letter case. */
  @SuppressWarnings("unchecked")
  public static Param<String> of(Params owner, String name, String doc, String... choices) {
    Function1<String, Object> valid =
        value ->
            value != null
                && (choices.length == 0
                    || Arrays.stream(choices).anyMatch(value::equalsIgnoreCase));
    Class<?>[] types = {String.class, String.class, String.class, Function1.class, ClassTag.class};
    Object[] values = {owner.uid(), name, doc, valid, ClassTag.apply(String.class)};
    for (int count = types.length - 1; ; count++) {
      try {
        return Param.class
            .getConstructor(Arrays.copyOf(types, count))
            .newInstance(Arrays.copyOf(values, count));
      } catch (ReflectiveOperationException e) {
        if (count == types.length) {
          throw new LinkageError("this Spark's Param has no known constructor", e);
        }
      }
    }
  }
}
