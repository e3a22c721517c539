package kindling.backend.cpu;

import kindling.DType;
import kindling.backend.AdamStep;
import kindling.backend.Cell;
import kindling.backend.Fused;
import kindling.backend.RepeatedFactor;
import kindling.backend.RmsPropStep;
import kindling.backend.SgdStep;
import kindling.backend.Strided;
import kindling.backend.Unary;
import kindling.backend.cpu.simd.FloatFormulas;
import kindling.backend.cpu.threads.Threads;
import kindling.internal.OutOfLine;
import org.jspecify.annotations.Nullable;

/** The fused kernels. They cover f32, where speed matters; other dtypes are composed. */
final class CpuFused implements Fused {
  private static final FloatDomain FLOAT = Domains.FLOAT;

  @Override
  public boolean crossEntropy(
      Strided logits, Strided labels, Strided losses, @Nullable Strided slopes) {
    if (logits.dtype() != DType.F32) {
      return false;
    }
    int classes = ReduceKernels.rowLength(logits);
    // Several rows at a time, so that exp runs over whole vectors even with few classes.
    int group = Math.max(1, Strip.LENGTH / classes);
    Threads.forRanges(
        losses.count(),
        ReduceKernels.rowGrain(4L * classes),
        (start, end) -> {
          Strip<float[]> x = new Strip<>(FLOAT, logits, 0);
          Strip<long[]> label = new Strip<>(Domains.LONG, labels, 0);
          Strip<float[]> loss = new Strip<>(FLOAT, losses, 1);
          Strip<float[]> slope = slopes == null ? null : new Strip<>(FLOAT, slopes, 2);
          float[] e = Scratch.array(FLOAT, 3, group * classes);
          for (long first = start; first < end; first += group) {
            int rows = (int) Math.min(group, end - first);
            x.read(first * classes, rows * classes);
            label.read(first, rows);
            loss.open(first, rows);
            for (int row = 0, at = 0; row < rows; row++, at += classes) {
              float max = FLOAT.max(x.values, x.at + at, classes);
              FLOAT.shiftAndScale(x.values, x.at + at, -max, 1, e, at, classes);
              loss.values[loss.at + row] = -e[at + (int) label.values[label.at + row]];
            }
            NormKernels.exp(e, 0, e, 0, rows * classes);
            for (int row = 0, at = 0; row < rows; row++, at += classes) {
              float sum = FLOAT.sum(e, at, classes);
              loss.values[loss.at + row] += FloatFormulas.log(sum);
              if (slope != null) {
                FLOAT.shiftAndScale(e, at, 0, 1 / sum, e, at, classes);
                e[at + (int) label.values[label.at + row]] -= 1;
              }
            }
            loss.commit();
            if (slope != null) {
              slope.write(first * classes, e, 0, rows * classes);
            }
          }
        });
    return true;
  }

  @Override
  public boolean softmax(boolean log, Strided x, Strided out) {
    if (x.dtype() != DType.F32) {
      return false;
    }
    NormKernels.softmax(log, x, out);
    return true;
  }

  @Override
  public boolean softmaxGradient(boolean log, Strided upstream, Strided result, Strided out) {
    if (result.dtype() != DType.F32) {
      return false;
    }
    NormKernels.softmaxGradient(log, upstream, result, out);
    return true;
  }

  @Override
  public boolean attentionSoftmax(
      double scale, boolean causal, @Nullable Strided mask, Strided scores) {
    if (scores.dtype() != DType.F32) {
      return false;
    }
    AttentionKernels.softmax((float) scale, causal, mask, scores);
    return true;
  }

  @Override
  public @Nullable RepeatedFactor pack(Strided matrix) {
    return PackedFactor.takes(matrix) ? PackedFactor.of(matrix) : null;
  }

  @Override
  public boolean takesLinear(long rows, Strided weight) {
    return PackedFactor.repays(rows, weight);
  }

  @Override
  public void linear(
      Strided x,
      Strided weight,
      @Nullable Strided bias,
      @Nullable Unary activation,
      @Nullable Strided residual,
      Strided sums,
      Strided out) {
    OutOfLine.run(
        () -> {
          try (PackedFactor factor = PackedFactor.of(weight)) {
            factor.linear(x, bias, activation, residual, sums, out);
          }
        });
  }

  @Override
  public boolean productInto(Strided a, Strided b, Strided out) {
    if (out.dtype() != DType.F32) {
      return false;
    }
    ProductKernels.gemm(FLOAT, a, b, null, out);
    return true;
  }

  @Override
  public boolean centredProducts(Strided x, Strided center, @Nullable Strided other, Strided out) {
    if (x.dtype() != DType.F32) {
      return false;
    }
    CentredKernels.products(x, center, other, out);
    return true;
  }

  @Override
  public boolean centredAffine(
      Strided x,
      Strided center,
      Strided scale,
      Strided shift,
      @Nullable Strided other,
      @Nullable Strided gain,
      Strided out) {
    if (x.dtype() != DType.F32) {
      return false;
    }
    CentredKernels.affine(x, center, scale, shift, other, gain, out);
    return true;
  }

  @Override
  public boolean layerNorm(
      Strided x, @Nullable Strided weight, @Nullable Strided bias, double epsilon, Strided out) {
    if (x.dtype() != DType.F32) {
      return false;
    }
    NormKernels.layerNorm(x, weight, bias, (float) epsilon, out);
    return true;
  }

  @Override
  public boolean layerNormGradient(
      Strided upstream, Strided x, @Nullable Strided weight, double epsilon, Strided out) {
    if (x.dtype() != DType.F32) {
      return false;
    }
    NormKernels.layerNormGradient(upstream, x, weight, (float) epsilon, out);
    return true;
  }

  @Override
  public boolean layerNormGradients(
      Strided upstream,
      Strided x,
      Strided weight,
      double epsilon,
      Strided byInput,
      Strided byWeight,
      Strided byBias) {
    if (x.dtype() != DType.F32) {
      return false;
    }
    NormKernels.layerNormGradients(upstream, x, weight, (float) epsilon, byInput, byWeight, byBias);
    return true;
  }

  @Override
  public boolean cell(Cell cell, Strided input, Cell.Step step) {
    if (input.dtype() != DType.F32 || input.layout().stride(1) != 1) {
      return false;
    }
    CellKernels.forEachRow(cell, step, row -> row.forward(input));
    return true;
  }

  @Override
  public boolean cellGradient(Cell cell, Cell.Step step, Cell.Slopes slopes) {
    if (step.gates().dtype() != DType.F32) {
      return false;
    }
    CellKernels.forEachRow(cell, step, row -> row.backward(slopes));
    return true;
  }

  @Override
  public boolean takesGradient(Strided x) {
    return x.dtype() == DType.F32 && x.layout().isContiguous();
  }

  @Override
  public boolean addAndCheck(Strided a, Strided b, Strided out) {
    return GradientKernels.addAndCheck(a, b, out);
  }

  @Override
  public double sumOfSquares(Strided x) {
    return GradientKernels.sumOfSquares(x);
  }

  @Override
  public boolean sgd(SgdStep step, Strided gradient, Strided weight, @Nullable Strided velocity) {
    return CpuSteps.sgd(step, gradient, weight, velocity);
  }

  @Override
  public boolean adam(
      AdamStep step, Strided gradient, Strided weight, Strided mean, Strided square) {
    return CpuSteps.adam(step, gradient, weight, mean, square);
  }

  @Override
  public boolean rmsProp(
      RmsPropStep step,
      Strided gradient,
      Strided weight,
      Strided square,
      @Nullable Strided mean,
      @Nullable Strided velocity) {
    return CpuSteps.rmsProp(step, gradient, weight, square, mean, velocity);
  }
}
