package kindling.nn.internal.layers;

import static kindling.nn.internal.layers.LayerAccess.LAYERS;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import kindling.backend.Unary;
import kindling.io.internal.Fields;
import kindling.nn.BatchNorm;
import kindling.nn.Convolution;
import kindling.nn.Layer;
import kindling.nn.Linear;
import kindling.nn.Pass;
import kindling.nn.TransformerBlock;
import kindling.tensor.Tensor;
import kindling.tensor.internal.LinearEpilogue;
import org.jspecify.annotations.Nullable;

public record Sequential(NamedLayers members) implements Container {
  static final String TYPE = "sequential";

  Sequential(List<Layer> layers) {
    this(NamedLayers.of(layers));
  }

  static Sequential read(Fields settings, Map<String, Layer> children) {
    settings.allowOnly(NamedLayers.ORDER);
    return new Sequential(NamedLayers.read(settings, children));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    boolean observed = LAYERS.isObserved(pass);
    List<Named> order = observed ? members.list() : inQuickestOrder();
    List<UnaryOperator<Tensor>> steps = new ArrayList<>();
    for (int i = 0; i < order.size(); i++) {
      Named member = order.get(i);
      Named next = observed || i + 1 == order.size() ? null : order.get(i + 1);
      Unary activation = next == null ? null : fusedActivation(member.layer(), next.layer());
      if (activation != null) {
        steps.add(y -> LAYERS.linear(pass, member.name(), y, LinearEpilogue.of(activation)));
        i++;
      } else if (next != null
          && member.layer() instanceof Convolution
          && next.layer() instanceof BatchNorm) {
        boolean relu = i + 2 < order.size() && order.get(i + 2).layer() == Stateless.RELU;
        steps.add(y -> LAYERS.normalized(pass, member.name(), next.name(), y, null, relu));
        i += relu ? 2 : 1;
      } else if (member.layer() instanceof TransformerBlock || member.layer() instanceof Residual) {
        steps.add(y -> pass.recomputed(y, given -> pass.forward(member.name(), given)));
      } else {
        steps.add(y -> pass.forward(member.name(), y));
      }
    }
    return LAYERS.chain(pass, x, steps.size(), (i, y) -> steps.get(i).apply(y));
  }

  /** The function of the next layer, where a linear layer can apply it itself. */
  private static @Nullable Unary fusedActivation(Layer layer, Layer next) {
    if (!(layer instanceof Linear)) {
      return null;
    }
    return next == Stateless.RELU ? Unary.RELU : next == Stateless.GELU ? Unary.GELU : null;
  }

  /**
   * Moves max pooling before a ReLU that precedes it, so that the ReLU has fewer elements to
   * process. Values and gradients are the same in either order, except for the sign of a zero.
   */
  private List<Named> inQuickestOrder() {
    List<Named> order = new ArrayList<>(members.list());
    for (int i = 1; i < order.size(); i++) {
      if (order.get(i - 1).layer() == Stateless.RELU
          && order.get(i).layer() instanceof WindowPooling pooling
          && pooling.max()) {
        Collections.swap(order, i - 1, i);
      }
    }
    return order;
  }

  @Override
  public Map<String, Layer> children() {
    return NamedLayers.byName(members.list());
  }

  @Override
  public boolean feeds(String child) {
    return members.startsWith(child);
  }

  @Override
  public Sequential with(String child, Layer replacement) {
    return new Sequential(members.with(child, replacement));
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return members.describe().toString();
  }
}
