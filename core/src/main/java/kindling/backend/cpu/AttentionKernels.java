package kindling.backend.cpu;

import static kindling.backend.cpu.Domains.FLOAT;

import java.util.Arrays;
import kindling.backend.Strided;
import kindling.backend.cpu.simd.FloatFormulas;
import kindling.backend.cpu.simd.RowLoops;
import org.jspecify.annotations.Nullable;

/** Attention's scale, masks and softmax on f32 scores, in place and a row at a time. */
final class AttentionKernels {
  private static final float HIDDEN = Float.NEGATIVE_INFINITY;

  private AttentionKernels() {}

  static void softmax(float scale, boolean causal, @Nullable Strided padded, Strided scores) {
    float[] x = (float[]) CpuStorage.array(scores);
    int steps = ReduceKernels.rowLength(scores);
    long perExample = scores.size(1) * steps;
    NormKernels.forRows(
        scores,
        (start, end) -> {
          for (long row = start; row < end; row++) {
            int at = (int) (scores.layout().offset() + row * steps);
            int seen = causal ? (int) (row % steps) + 1 : steps;
            if (padded != null) {
              int first = (int) (padded.layout().offset() + row / perExample * steps);
              hide((byte[]) CpuStorage.array(padded), first, x, at, seen);
            }
            softmax(x, at, seen, steps, scale);
          }
        });
  }

  private static void hide(byte[] marks, int first, float[] x, int at, int n) {
    for (int key = 0; key < n; key++) {
      if (marks[first + key] != 0) {
        x[at + key] = HIDDEN;
      }
    }
  }

  private static void softmax(float[] x, int at, int seen, int steps, float scale) {
    // Whole vectors over a few hidden keys cost less than a scalar tail.
    int n = Math.min(steps, (seen + RowLoops.LANES - 1) & -RowLoops.LANES);
    Arrays.fill(x, at + seen, at + n, HIDDEN);
    float max = FLOAT.max(x, at, n);
    if (max == HIDDEN) {
      Arrays.fill(x, at, at + steps, 0);
      return;
    }
    FLOAT.twoToThe(x, at, -max, scale * FloatFormulas.LOG2_E, x, at, n);
    FLOAT.shiftAndScale(x, at, 0, 1 / NormKernels.sum(x, at, n), x, at, n);
    Arrays.fill(x, at + seen, at + steps, 0);
  }
}
