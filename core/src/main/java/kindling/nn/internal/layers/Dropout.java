package kindling.nn.internal.layers;

import static kindling.nn.internal.layers.LayerAccess.LAYERS;

import java.util.Optional;
import kindling.io.internal.Fields;
import kindling.nn.Layer;
import kindling.nn.Pass;
import kindling.tensor.Tensor;
import kindling.tensor.internal.DropoutMask;
import org.jspecify.annotations.Nullable;

public record Dropout(double p) implements Layer {
  public static final String TYPE = "dropout";

  public Dropout {
    LayerChecks.fraction(TYPE, "p", p);
  }

  public static Dropout read(Fields json) {
    json.allowOnly("p");
    return new Dropout(json.number("p"));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    return apply(pass, p, x);
  }

  public static Tensor apply(Pass pass, double p, Tensor x) {
    Tensor factors = factors(pass, p, x.shape());
    return factors == null ? x : x.mul(factors);
  }

  /**
   * The mask to multiply by: zero with probability p, and otherwise {@code 1 / (1 - p)}. Null if
   * nothing is dropped.
   */
  public static @Nullable Tensor factors(Pass pass, double p, long... shape) {
    DropoutMask mask = mask(pass, p, shape);
    return mask == null ? null : mask.factors().get();
  }

  /** The same, before any factor is made. */
  public static @Nullable DropoutMask mask(Pass pass, double p, long... shape) {
    return p == 0 || !pass.isTraining()
        ? null
        : DropoutMask.of(
            LAYERS.draw(pass, shape), p, pass.device(), pass.dtype(), pass.dtype(), shape);
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return new Description().add("p", p).toString();
  }
}
