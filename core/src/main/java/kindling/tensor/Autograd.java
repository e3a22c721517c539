package kindling.tensor;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.errorprone.annotations.CheckReturnValue;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import kindling.backend.Storage;
import org.jspecify.annotations.Nullable;

/** Gradients as returned values, and the switch that turns recording off. */
public final class Autograd {
  private Autograd() {}

  /** The gradient of a one-element output by one input. Nothing is stored on the input. */
  public static Tensor grad(Tensor output, Tensor input) {
    return grad(output, List.of(input)).get(0);
  }

  /** The gradients of a one-element output; zeros for an input that it does not depend on. */
  public static List<Tensor> grad(Tensor output, List<Tensor> inputs) {
    return grad(output, inputs, GradOptions.defaults());
  }

  public static List<Tensor> grad(Tensor output, List<Tensor> inputs, GradOptions options) {
    return owned(Backward.toInputs(output, null, inputs, options), inputs, null, options);
  }

  /** The products of {@code upstream}, shaped like the output, with each input's Jacobian. */
  public static List<Tensor> grad(
      Tensor output, List<Tensor> inputs, Tensor upstream, GradOptions options) {
    return owned(Backward.toInputs(output, upstream, inputs, options), inputs, upstream, options);
  }

  /** Gives each gradient dense memory of its own, so that the caller may write to it. */
  private static List<Tensor> owned(
      List<@Nullable Tensor> gradients,
      List<Tensor> inputs,
      @Nullable Tensor upstream,
      GradOptions options) {
    Set<Storage> taken = new HashSet<>();
    if (upstream != null) {
      taken.add(upstream.data.storage());
    }
    List<Tensor> owned = new ArrayList<>();
    for (int i = 0; i < inputs.size(); i++) {
      Tensor gradient = gradients.get(i);
      if (gradient == null) {
        owned.add(Tensor.zerosLike(inputs.get(i)));
      } else if (gradient.data.isWhole() && taken.add(gradient.data.storage())) {
        owned.add(gradient);
      } else {
        owned.add(Tape.recording(options.createGraph(), gradient::copy));
      }
    }
    return Collections.unmodifiableList(owned);
  }

  /** Computes a value on this thread without recording anything for a backward pass. */
  @CanIgnoreReturnValue
  public static <T> T noGrad(Supplier<T> work) {
    return Tape.recording(false, work);
  }

  /** Records nothing on this thread until the result is closed; for try-with-resources. */
  @CheckReturnValue
  public static NoGrad noGrad() {
    return new NoGrad(Tape.setRecording(false));
  }

  /** Whether this thread is outside {@code noGrad}. */
  public static boolean isGradEnabled() {
    return Tape.isRecording();
  }

  /** A stretch of code in which nothing is recorded. Close it on the thread that opened it. */
  public static final class NoGrad implements AutoCloseable {
    private final boolean before;

    private NoGrad(boolean before) {
      this.before = before;
    }

    @Override
    public void close() {
      Tape.setRecording(before);
    }
  }
}
