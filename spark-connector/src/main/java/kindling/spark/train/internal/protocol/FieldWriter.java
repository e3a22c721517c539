package kindling.spark.train.internal.protocol;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Arrays;
import java.util.List;
import kindling.tensor.Tensor;

/** Collects a message's fields for a {@link Frame}. {@link FieldReader} reads them back. */
final class FieldWriter {
  private long[] fields = new long[8];
  private int count;
  private Payload payload = Payload.NONE;

  @CanIgnoreReturnValue
  FieldWriter number(long value) {
    if (count == fields.length) {
      fields = Arrays.copyOf(fields, 2 * count);
    }
    fields[count++] = value;
    return this;
  }

  @CanIgnoreReturnValue
  FieldWriter flag(boolean value) {
    return number(value ? 1 : 0);
  }

  @CanIgnoreReturnValue
  FieldWriter real(double value) {
    return number(Double.doubleToLongBits(value));
  }

  @CanIgnoreReturnValue
  FieldWriter text(String value) {
    return integers(value.chars().boxed().toList());
  }

  @CanIgnoreReturnValue
  FieldWriter reals(List<Double> values) {
    number(values.size());
    values.forEach(this::real);
    return this;
  }

  @CanIgnoreReturnValue
  FieldWriter integers(List<Integer> values) {
    number(values.size());
    values.forEach(this::number);
    return this;
  }

  @CanIgnoreReturnValue
  FieldWriter subtrees(List<Subtree> subtrees) {
    number(subtrees.size());
    subtrees.forEach(each -> number(each.index()).number(each.start()).number(each.end()));
    return this;
  }

  /** A message has one payload at most. */
  void payload(Payload value) {
    payload = value;
  }

  void payload(Tensor value) {
    payload = new Payload.Shared(List.of(value));
  }

  Frame toFrame(int tag) {
    return new Frame(tag, Arrays.copyOf(fields, count), payload);
  }
}
