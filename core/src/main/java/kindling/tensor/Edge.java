package kindling.tensor;

import java.util.function.UnaryOperator;
import kindling.KindlingException;
import kindling.internal.OutOfLine;
import org.jspecify.annotations.Nullable;

/** How an operation's gradient reaches one of its inputs. */
final class Edge {
  final Node input;
  private @Nullable UnaryOperator<Tensor> gradient;
  private Tensor[] saved;
  private final int[] versions;

  Edge(Node input, UnaryOperator<Tensor> gradient, Tensor[] saved) {
    this.input = input;
    this.gradient = gradient;
    this.saved = saved;
    versions = new int[saved.length];
    for (int i = 0; i < saved.length; i++) {
      versions[i] = saved[i].data.storage().version();
    }
  }

  Tensor follow(String operation, Tensor upstream) {
    if (gradient == null) {
      throw new KindlingException(
          "backward: the values that "
              + operation
              + " saved were freed by an earlier backward pass; compute the result again, or pass GradOptions.defaults().retainGraph(true) the first time");
    }
    for (int i = 0; i < saved.length; i++) {
      if (saved[i].data.storage().version() != versions[i]) {
        throw new KindlingException(
            "backward: a tensor "
                + Shapes.text(saved[i])
                + " that the gradient of "
                + operation
                + " needs was changed in place; change a copy, or change it after the backward pass");
      }
    }
    UnaryOperator<Tensor> own = gradient;
    return input.fitted(OutOfLine.get(() -> own.apply(upstream)));
  }

  /** Lets go of saved values. An edge that has none, such as a view's, can be followed again. */
  void free() {
    if (saved.length > 0) {
      gradient = null;
      saved = new Tensor[0];
    }
  }
}
