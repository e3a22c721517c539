package kindling.backend.cpu.simd;

import kindling.backend.AdamStep;
import kindling.backend.RmsPropStep;
import kindling.backend.SgdStep;
import org.jspecify.annotations.Nullable;

/**
 * The optimizers' steps on dense f32 arrays that share the offset {@code at}, in scalar code. These
 * loops define the results: {@link VectorStepLoops} gives the same bits.
 *
 * <p>The state of a weight with no gradient decays into subnormal numbers and stays there, which
 * some processors handle a hundred times more slowly, so it is set to zero instead. In place of an
 * absent buffer, the gradient is read with a factor of zero: that leaves the vector loops no branch
 * that a vector would have to cross.
 */
public class StepLoops {
  public void sgd(
      SgdStep step, float[] gradient, float[] weight, float @Nullable [] velocity, int at, int n) {
    float scale = (float) step.gradientScale();
    float decay = (float) step.weightDecay();
    float momentum = velocity == null ? 0 : (float) step.momentum();
    float gain = velocity == null ? 1 : (float) step.gain();
    float ofGradient = step.nesterov() ? 1 : 0;
    float ofVelocity = step.nesterov() ? momentum : 1;
    float rate = (float) step.rate();
    float[] velocities = velocity == null ? gradient : velocity;
    for (int i = at; i < at + n; i++) {
      float g = gradient[i] * scale + weight[i] * decay;
      float b = velocities[i] * momentum + g * gain;
      if (velocity != null) {
        velocity[i] = flushed(b);
      }
      weight[i] -= (g * ofGradient + b * ofVelocity) * rate;
    }
  }

  public void adam(
      AdamStep step,
      float[] gradient,
      float[] weight,
      float[] mean,
      float[] square,
      int at,
      int n) {
    float scale = (float) step.gradientScale();
    float decay = (float) step.weightDecay();
    float shrink = (float) step.shrink();
    float meanRate = (float) (1 - step.beta1());
    float beta2 = (float) step.beta2();
    float squareRate = (float) (1 - step.beta2());
    float rootScale = (float) step.rootScale();
    float epsilon = (float) step.epsilon();
    float stepSize = (float) step.stepSize();
    for (int i = at; i < at + n; i++) {
      float g = gradient[i] * scale + weight[i] * decay;
      float m = mean[i] + (g - mean[i]) * meanRate;
      float v = square[i] * beta2 + g * g * squareRate;
      mean[i] = flushed(m);
      square[i] = v < Float.MIN_NORMAL ? 0 : v;
      weight[i] = weight[i] * shrink - m / ((float) Math.sqrt(v) * rootScale + epsilon) * stepSize;
    }
  }

  public void rmsProp(
      RmsPropStep step,
      float[] gradient,
      float[] weight,
      float[] square,
      float @Nullable [] mean,
      float @Nullable [] velocity,
      int at,
      int n) {
    float scale = (float) step.gradientScale();
    float decay = (float) step.weightDecay();
    float alpha = (float) step.alpha();
    float squareRate = (float) (1 - step.alpha());
    float meanKept = mean == null ? 0 : alpha;
    float meanRate = mean == null ? 0 : squareRate;
    float epsilon = (float) step.epsilon();
    float momentum = velocity == null ? 0 : (float) step.momentum();
    float rate = (float) step.rate();
    float[] means = mean == null ? gradient : mean;
    float[] velocities = velocity == null ? gradient : velocity;
    for (int i = at; i < at + n; i++) {
      float g = gradient[i] * scale + weight[i] * decay;
      float v = square[i] * alpha + g * g * squareRate;
      float m = means[i] * meanKept + g * meanRate;
      float variance = v - m * m;
      float root = (float) Math.sqrt(variance < 0 ? 0 : variance);
      float b = velocities[i] * momentum + g / (root + epsilon);
      square[i] = v < Float.MIN_NORMAL ? 0 : v;
      if (mean != null) {
        mean[i] = flushed(m);
      }
      if (velocity != null) {
        velocity[i] = flushed(b);
      }
      weight[i] -= b * rate;
    }
  }

  private static float flushed(float x) {
    return Math.abs(x) < Float.MIN_NORMAL ? 0 : x;
  }
}
