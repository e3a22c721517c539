package kindling.backend.cpu.simd;

import static jdk.incubator.vector.VectorOperators.LT;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorSpecies;
import kindling.backend.AdamStep;
import kindling.backend.RmsPropStep;
import kindling.backend.SgdStep;
import org.jspecify.annotations.Nullable;

/**
 * {@link StepLoops} over whole vectors, under the rules of {@link VectorLoops} and {@link
 * VectorFormulas}. The loops repeat themselves because a vector that is passed to a method may be
 * boxed. Each is apart from its scalar tail, whose first use would make the JIT throw the compiled
 * loop away.
 */
public final class VectorStepLoops extends StepLoops {
  private static final VectorSpecies<Float> F = FloatVector.SPECIES_PREFERRED;
  private static final Class<? extends FloatVector> EXACT = FloatVector.zero(F).getClass();

  private VectorStepLoops() {}

  public static StepLoops create() {
    return new VectorStepLoops();
  }

  @Override
  public void sgd(
      SgdStep step, float[] gradient, float[] weight, float @Nullable [] velocity, int at, int n) {
    int end = at + F.loopBound(n);
    sgdVectors(step, gradient, weight, velocity, at, end);
    super.sgd(step, gradient, weight, velocity, end, at + n - end);
  }

  private static void sgdVectors(
      SgdStep step,
      float[] gradient,
      float[] weight,
      float @Nullable [] velocity,
      int at,
      int end) {
    float scale = (float) step.gradientScale();
    float decay = (float) step.weightDecay();
    float momentum = velocity == null ? 0 : (float) step.momentum();
    float gain = velocity == null ? 1 : (float) step.gain();
    float ofGradient = step.nesterov() ? 1 : 0;
    float ofVelocity = step.nesterov() ? momentum : 1;
    float rate = (float) step.rate();
    float[] velocities = velocity == null ? gradient : velocity;
    for (int i = at; i < end; i += F.length()) {
      FloatVector w = FloatVector.fromArray(F, weight, i);
      FloatVector g = FloatVector.fromArray(F, gradient, i).mul(scale).add(w.mul(decay));
      FloatVector b = FloatVector.fromArray(F, velocities, i).mul(momentum).add(g.mul(gain));
      w.sub(g.mul(ofGradient).add(b.mul(ofVelocity)).mul(rate)).intoArray(weight, i);
      if (velocity != null) {
        b.blend(0f, b.abs().compare(LT, Float.MIN_NORMAL)).intoArray(velocity, i);
      }
    }
  }

  @Override
  public void adam(
      AdamStep step,
      float[] gradient,
      float[] weight,
      float[] mean,
      float[] square,
      int at,
      int n) {
    int end = at + F.loopBound(n);
    adamVectors(step, gradient, weight, mean, square, at, end);
    super.adam(step, gradient, weight, mean, square, end, at + n - end);
  }

  public static void adamVectors(
      AdamStep step,
      float[] gradient,
      float[] weight,
      float[] mean,
      float[] square,
      int at,
      int end) {
    float scale = (float) step.gradientScale();
    float decay = (float) step.weightDecay();
    float shrink = (float) step.shrink();
    float meanRate = (float) (1 - step.beta1());
    float beta2 = (float) step.beta2();
    float squareRate = (float) (1 - step.beta2());
    float rootScale = (float) step.rootScale();
    float epsilon = (float) step.epsilon();
    float stepSize = (float) step.stepSize();
    for (int i = at; i < end; i += F.length()) {
      FloatVector w = FloatVector.fromArray(F, weight, i);
      FloatVector g = FloatVector.fromArray(F, gradient, i).mul(scale).add(w.mul(decay));
      FloatVector m = FloatVector.fromArray(F, mean, i);
      m = m.add(g.sub(m).mul(meanRate));
      FloatVector v = FloatVector.fromArray(F, square, i).mul(beta2).add(g.mul(g).mul(squareRate));
      m.blend(0f, m.abs().compare(LT, Float.MIN_NORMAL)).intoArray(mean, i);
      v.blend(0f, v.compare(LT, Float.MIN_NORMAL)).intoArray(square, i);
      FloatVector change = m.div(v.sqrt().mul(rootScale).add(epsilon)).mul(stepSize);
      w.mul(shrink).sub(change).intoArray(weight, i);
    }
  }

  @Override
  public void rmsProp(
      RmsPropStep step,
      float[] gradient,
      float[] weight,
      float[] square,
      float @Nullable [] mean,
      float @Nullable [] velocity,
      int at,
      int n) {
    int end = at + F.loopBound(n);
    rmsPropVectors(step, gradient, weight, square, mean, velocity, at, end);
    super.rmsProp(step, gradient, weight, square, mean, velocity, end, at + n - end);
  }

  private static void rmsPropVectors(
      RmsPropStep step,
      float[] gradient,
      float[] weight,
      float[] square,
      float @Nullable [] mean,
      float @Nullable [] velocity,
      int at,
      int end) {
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
    for (int i = at; i < end; i += F.length()) {
      FloatVector w = FloatVector.fromArray(F, weight, i);
      FloatVector g = FloatVector.fromArray(F, gradient, i).mul(scale).add(w.mul(decay));
      FloatVector v = FloatVector.fromArray(F, square, i).mul(alpha).add(g.mul(g).mul(squareRate));
      FloatVector m = FloatVector.fromArray(F, means, i).mul(meanKept).add(g.mul(meanRate));
      FloatVector variance = v.sub(m.mul(m));
      FloatVector root = EXACT.cast(variance.blend(0f, variance.compare(LT, 0f)));
      root = EXACT.cast(EXACT.cast(root.sqrt()).add(epsilon));
      FloatVector b = EXACT.cast(FloatVector.fromArray(F, velocities, i).mul(momentum));
      b = EXACT.cast(b.add(EXACT.cast(g.div(root))));
      EXACT.cast(v.blend(0f, v.compare(LT, Float.MIN_NORMAL))).intoArray(square, i);
      EXACT.cast(w.sub(EXACT.cast(b.mul(rate)))).intoArray(weight, i);
      if (mean != null) {
        FloatVector size = EXACT.cast(m.abs());
        EXACT.cast(m.blend(0f, size.compare(LT, Float.MIN_NORMAL))).intoArray(mean, i);
      }
      if (velocity != null) {
        FloatVector size = EXACT.cast(b.abs());
        EXACT.cast(b.blend(0f, size.compare(LT, Float.MIN_NORMAL))).intoArray(velocity, i);
      }
    }
  }
}
