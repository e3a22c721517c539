package kindling.backend.cpu;

import static kindling.backend.cpu.Domains.FLOAT;

import java.util.Arrays;
import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.Strided;
import kindling.backend.cpu.simd.FloatFormulas;
import kindling.backend.cpu.simd.RowLoops;
import org.jspecify.annotations.Nullable;

/** Attention's scale, masks and softmax on f32 scores, in place and a row at a time. */
final class AttentionKernels {
  private static final float HIDDEN = Float.NEGATIVE_INFINITY;

  private AttentionKernels() {}

  static void softmax(float scale, boolean causal, @Nullable Strided mask, Strided scores) {
    float[] x = (float[]) CpuStorage.array(scores);
    int keys = ReduceKernels.rowLength(scores);
    long queries = scores.size(-2);
    Strided flags = mask != null && mask.dtype() == DType.BOOL ? mask : null;
    NormKernels.forRows(
        scores,
        (start, end) -> {
          Walk walk = flags == null ? null : new Walk(flags.layout());
          Strip<float[]> terms = mask == null || flags != null ? null : new Strip<>(FLOAT, mask, 0);
          for (long row = start; row < end; row++) {
            int at = (int) (scores.layout().offset() + row * keys);
            int seen = causal ? (int) Math.min(keys, row % queries + 1) : keys;
            if (flags != null && walk != null) {
              walk.seek(row * keys);
              hide(
                  (byte[]) CpuStorage.array(flags),
                  (int) walk.offset,
                  (int) walk.stride,
                  x,
                  at,
                  1,
                  seen);
            } else if (terms != null) {
              terms.read(row * keys, keys);
              FLOAT.shiftAndScale(x, at, 0, scale, x, at, keys);
              FLOAT.map(Binary.ADD, x, at, terms.values, terms.at, x, at, keys);
            }
            if (padded(seen) <= keys) {
              softmax(x, at, seen, terms == null ? scale : 1);
            } else {
              float[] roomy = Scratch.array(FLOAT, 1, padded(seen));
              System.arraycopy(x, at, roomy, 0, seen);
              softmax(roomy, 0, seen, terms == null ? scale : 1);
              System.arraycopy(roomy, 0, x, at, seen);
            }
            Arrays.fill(x, at + seen, at + keys, 0);
          }
        });
  }

  static void hide(byte[] flags, int first, int stride, float[] x, int at, int step, int n) {
    for (int key = 0, flag = first; key < n; key++, flag += stride) {
      if (flags[flag] == 0) {
        x[at + key * step] = HIDDEN;
      }
    }
  }

  /** Whole vectors over a few hidden keys cost less than a scalar tail. */
  private static int padded(int keys) {
    return (keys + RowLoops.LANES - 1) & -RowLoops.LANES;
  }

  /** Overwrites the {@link #padded} length of a row. */
  private static void softmax(float[] x, int at, int seen, float scale) {
    int n = padded(seen);
    Arrays.fill(x, at + seen, at + n, HIDDEN);
    float max = FLOAT.max(x, at, n);
    if (max == HIDDEN) {
      Arrays.fill(x, at, at + n, 0);
      return;
    }
    FLOAT.twoToThe(x, at, -max, scale * FloatFormulas.LOG2_E, x, at, n);
    FLOAT.shiftAndScale(x, at, 0, 1 / NormKernels.sum(x, at, n), x, at, n);
  }
}
