package kindling.benchmarks;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.gson.JsonObject;
import java.math.BigDecimal;
import java.math.RoundingMode;
import kindling.backend.cpu.simd.Provider;

/** One line of JSON on standard output. It says which kernels ran. */
final class Result {
  private final JsonObject fields = new JsonObject();

  Result(String workload) {
    fields.addProperty("workload", workload);
    fields.addProperty("vector_bits", Provider.VECTOR_BITS);
  }

  @CanIgnoreReturnValue
  Result add(String name, String value) {
    fields.addProperty(name, value);
    return this;
  }

  @CanIgnoreReturnValue
  Result add(String name, long value) {
    fields.addProperty(name, value);
    return this;
  }

  @CanIgnoreReturnValue
  Result add(String name, double value, int decimals) {
    fields.addProperty(name, BigDecimal.valueOf(value).setScale(decimals, RoundingMode.HALF_EVEN));
    return this;
  }

  void print() {
    System.out.println(fields);
  }
}
