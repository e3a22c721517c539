package kindling.train.internal;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.backend.Backend;
import kindling.backend.Fused;
import kindling.backend.GpuKernels;
import kindling.backend.Scope;
import kindling.backend.Strided;

/**
 * All that a step's rows add up to.
 *
 * @param scale what turns the sums' gradients into those of the mean loss
 * @param squares the sum of the squares in each slot, which serves as the check and as the norm; or
 *     else empty
 */
public record StepSums(
    Sums sums, long rows, LossTerms terms, LossTotals totals, double scale, List<Double> squares) {
  /**
   * Waits for the device, once.
   *
   * @param forNorm whether the step needs the gradients' norm
   */
  public static StepSums read(Sums sums, long rows, LossTerms terms, boolean forNorm) {
    List<Strided> all = sums.tensors().stream().map(TENSORS::data).toList();
    int slots = all.size() - 1;
    Backend backend = all.get(0).backend();
    GpuKernels gpu = all.get(0).dtype() == DType.F32 ? backend.gpuKernels() : null;
    if (gpu == null) {
      LossTotals totals = sums.totals();
      return new StepSums(
          sums,
          rows,
          terms,
          totals,
          terms.scale(totals),
          forNorm ? squares(all.subList(0, slots)) : List.of());
    }
    try (Scope ignored = Scope.open()) {
      Strided out = backend.allocate(DType.F64, new long[] {slots + all.get(slots).count()});
      gpu.squares(all.subList(0, slots), all.get(slots), out);
      List<Double> read = Arrays.stream(TENSORS.tensor(out).toDoubleArray()).boxed().toList();
      LossTotals totals = new LossTotals(List.copyOf(read.subList(slots, read.size())));
      return new StepSums(sums, rows, terms, totals, terms.scale(totals), read.subList(0, slots));
    }
  }

  /** Empty unless one pass gives them all, and all are finite. */
  static List<Double> squares(List<Strided> slots) {
    List<Double> squares = new ArrayList<>();
    for (Strided slot : slots) {
      Fused fused = slot.backend().fused();
      double sum = fused.takesGradient(slot) ? fused.sumOfSquares(slot) : Double.NaN;
      if (!Double.isFinite(sum)) {
        return List.of();
      }
      squares.add(sum);
    }
    return squares;
  }

  /** The same for the sums of a round of {@link LocalSteps}, which are weighted by rows. */
  public StepSums ofRound() {
    return new StepSums(sums, rows, terms, totals, totals.hasWeight() ? 1.0 / rows : 0, squares);
  }

  /** The first slot whose sum is not finite. */
  OptionalInt firstFailing() {
    IntStream tables =
        sums.rows().entrySet().stream()
            .filter(each -> !Finite.all(each.getValue().values()))
            .mapToInt(Map.Entry::getKey);
    return IntStream.concat(firstFailingTensor().stream(), tables).min();
  }

  private OptionalInt firstFailingTensor() {
    if (sums.checked()) {
      return OptionalInt.empty();
    }
    return squares.isEmpty()
        ? Finite.firstFailing(sums.tensors().subList(0, sums.tensors().size() - 1))
        : IntStream.range(0, squares.size())
            .filter(slot -> !Double.isFinite(squares.get(slot)))
            .findFirst();
  }

  /** Zero for a batch whose weights are all zero. */
  public double meanLoss() {
    return terms.mean(totals);
  }
}
