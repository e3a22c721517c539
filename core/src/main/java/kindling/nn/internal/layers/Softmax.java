package kindling.nn.internal.layers;

import java.util.Optional;
import kindling.ShapeException;
import kindling.io.internal.Fields;
import kindling.nn.Layer;
import kindling.nn.Pass;
import kindling.tensor.Tensor;

/** Softmax, or its logarithm. */
public record Softmax(boolean log, long dim) implements Layer {
  public Softmax {
    if (dim == 0) {
      throw new ShapeException(type(log) + ": dimension 0 counts the rows; choose another");
    }
  }

  public static String type(boolean log) {
    return log ? "logSoftmax" : "softmax";
  }

  public static Softmax read(boolean log, Fields json) {
    json.allowOnly("dim");
    return new Softmax(log, json.integer("dim"));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    int axis = LayerChecks.innerAxis(type(log), x, dim);
    Tensor real = LayerChecks.floating(x);
    return log ? real.logSoftmax(axis) : real.softmax(axis);
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(type(log));
  }

  @Override
  public String description() {
    return new Description().add("dim", dim).toString();
  }
}
