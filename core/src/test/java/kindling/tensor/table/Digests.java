package kindling.tensor.table;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import kindling.KindlingException;
import kindling.backend.cpu.simd.Provider;
import kindling.tensor.Tensor;

/** A hash of each row's results on large inputs, for comparing one JVM's kernels with another's. */
final class Digests {
  private Digests() {}

  /** Prints the vector width, then the digests. */
  public static void main(String[] arguments) {
    System.out.println(Provider.VECTOR_BITS);
    all().forEach(System.out::println);
  }

  static List<String> all() {
    return OpTable.working()
        .flatMap(
            op ->
                Stream.of(Variant.F32, Variant.SPECIAL, Variant.BF16, Variant.F64)
                    .map(
                        variant ->
                            op
                                + " "
                                + variant
                                + " "
                                + large(op, variant)
                                    .map(
                                        results ->
                                            results.stream()
                                                .map(
                                                    result ->
                                                        Arrays.hashCode(result.toDoubleArray()))
                                                .toList())))
        .toList();
  }

  /** Empty where the row has a size written into it that the large inputs do not fit. */
  static Optional<List<Tensor>> large(Op op, Variant variant) {
    try {
      return Optional.of(op.withGradients(variant.largeInputs(op)));
    } catch (KindlingException e) {
      return Optional.empty();
    }
  }
}
