package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.List;
import java.util.Optional;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.Description;
import kindling.nn.internal.layers.LayerChecks;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** The layer of {@link Layers#positions}. */
public final class Positions implements Layer {
  private static final long serialVersionUID = 1;
  static final String TYPE = "positions";

  private final long length;
  private final long width;
  private final Init init;

  private Positions(long length, long width, Init init) {
    this.length = LayerChecks.size(TYPE, "length", length);
    this.width = LayerChecks.size(TYPE, "width", width);
    this.init = init;
  }

  static Positions of(long length, long width) {
    return new Positions(length, width, Init.normal(0, 1));
  }

  static Positions read(Fields json) {
    json.allowOnly("length", "width");
    return of(json.integer("length"), json.integer("width"));
  }

  @CheckReturnValue
  public Positions weightInit(Init init) {
    return new Positions(length, width, init);
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    LayerChecks.sequences(TYPE, x, width);
    long steps = x.size(1);
    if (steps > length) {
      throw LayerChecks.mismatch(TYPE, "at most " + length + " steps", x);
    }
    Tensor weight = pass.parameter("weight");
    return x.to(weight.dtype()).add(steps == length ? weight : weight.narrow(0, 0, steps));
  }

  @Override
  public List<Parameter> parameters() {
    return List.of(Parameter.of("weight", init, length, width));
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return new Description().add("length", length).add("width", width).toString();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return Description.equal(this, other);
  }

  @Override
  public int hashCode() {
    return Description.hash(this);
  }

  @Override
  public String toString() {
    return Description.of(this);
  }
}
