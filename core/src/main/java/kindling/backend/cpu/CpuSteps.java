package kindling.backend.cpu;

import kindling.DType;
import kindling.backend.AdamStep;
import kindling.backend.RmsPropStep;
import kindling.backend.SgdStep;
import kindling.backend.Strided;
import kindling.backend.cpu.simd.StepLoops;
import kindling.backend.cpu.threads.Threads;
import org.jspecify.annotations.Nullable;

/** Shares an optimizer's step among threads, where its operands are whole f32 arrays. */
final class CpuSteps {
  private static final StepLoops LOOPS = Domains.FLOAT.steps;

  private CpuSteps() {}

  static boolean sgd(SgdStep step, Strided gradient, Strided weight, @Nullable Strided velocity) {
    if (!suit(gradient, weight, velocity)) {
      return false;
    }
    float[] g = array(gradient);
    float[] w = array(weight);
    float[] b = velocity == null ? null : array(velocity);
    inRuns(weight.count(), (at, n) -> LOOPS.sgd(step, g, w, b, at, n));
    return true;
  }

  static boolean adam(
      AdamStep step, Strided gradient, Strided weight, Strided mean, Strided square) {
    if (!suit(gradient, weight, mean, square)) {
      return false;
    }
    float[] g = array(gradient);
    float[] w = array(weight);
    float[] m = array(mean);
    float[] v = array(square);
    inRuns(weight.count(), (at, n) -> LOOPS.adam(step, g, w, m, v, at, n));
    return true;
  }

  static boolean rmsProp(
      RmsPropStep step,
      Strided gradient,
      Strided weight,
      Strided square,
      @Nullable Strided mean,
      @Nullable Strided velocity) {
    if (!suit(gradient, weight, square, mean, velocity)) {
      return false;
    }
    float[] g = array(gradient);
    float[] w = array(weight);
    float[] v = array(square);
    float[] m = mean == null ? null : array(mean);
    float[] b = velocity == null ? null : array(velocity);
    inRuns(weight.count(), (at, n) -> LOOPS.rmsProp(step, g, w, v, m, b, at, n));
    return true;
  }

  private static boolean suit(@Nullable Strided... operands) {
    for (Strided operand : operands) {
      if (operand != null && !(operand.dtype() == DType.F32 && operand.isWhole())) {
        return false;
      }
    }
    return true;
  }

  private static float[] array(Strided operand) {
    return (float[]) CpuStorage.array(operand);
  }

  private interface Run {
    void over(int at, int n);
  }

  private static void inRuns(long count, Run run) {
    Threads.forRanges(
        count,
        MapKernels.GRAIN / 2,
        (start, end) -> {
          // Many short calls reach the optimizing compiler sooner than a few long ones.
          for (long p = start; p < end; p += Strip.LENGTH) {
            run.over((int) p, MapKernels.next(p, end));
          }
        });
  }
}
