package kindling.nn.internal.layers;

import java.util.Optional;
import kindling.ShapeException;
import kindling.io.internal.Fields;
import kindling.nn.Layer;
import kindling.nn.Pass;
import kindling.tensor.Tensor;

public record Transpose(long dim0, long dim1) implements Layer {
  public static final String TYPE = "transpose";

  public Transpose {
    if (dim0 == 0 || dim1 == 0) {
      throw new ShapeException(TYPE + ": dimension 0 counts the rows and must stay first");
    }
  }

  public static Transpose read(Fields json) {
    json.allowOnly("dim0", "dim1");
    return new Transpose(json.integer("dim0"), json.integer("dim1"));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    return x.transpose(LayerChecks.innerAxis(TYPE, x, dim0), LayerChecks.innerAxis(TYPE, x, dim1));
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return new Description().add("dim0", dim0).add("dim1", dim1).toString();
  }
}
