package kindling.nn;

import com.google.gson.JsonObject;
import java.util.Map;
import kindling.backend.Draw;
import kindling.backend.Unary;
import kindling.nn.internal.graph.ForwardContext;
import kindling.nn.internal.graph.LayerNode;
import kindling.nn.internal.graph.PassAccess;
import kindling.nn.internal.layers.BuiltInType;
import kindling.nn.internal.layers.LayerAccess;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

final class LayerAccessor implements LayerAccess, PassAccess {
  @Override
  public Map<String, BuiltInType> builtInTypes() {
    return BuiltInTypes.byName();
  }

  @Override
  public boolean isBuiltIn(Layer layer) {
    return BuiltInTypes.includes(layer);
  }

  @Override
  public boolean isObserved(Pass pass) {
    return pass.isObserved();
  }

  @Override
  public Init init(Parameter parameter) {
    return parameter.init();
  }

  @Override
  public JsonObject describe(Init init) {
    return init.description();
  }

  @Override
  public Tensor initialValue(Parameter parameter, long seed, String fullName) {
    return parameter.initial(seed, fullName);
  }

  @Override
  public Pass pass(ForwardContext context, LayerNode node) {
    return new Pass(context, node);
  }

  @Override
  public Init given(@Nullable Tensor values) {
    return Init.given(values);
  }

  @Override
  public boolean hasTextLengths(Pass pass) {
    return pass.hasTextLengths();
  }

  @Override
  public Tensor linear(Pass pass, String child, Tensor x, Unary activation) {
    LayerNode node = pass.node.child(child);
    return node.forward(pass.context, own -> ((Linear) node.layer).forward(own, x, activation));
  }

  @Override
  public Draw draw(Pass pass, long[] shape) {
    return pass.context.draw(pass.node, Draw.Distribution.UNIFORM, shape);
  }

  @Override
  public Draw drawByRow(Pass pass) {
    return pass.context.drawByRow(pass.node);
  }

  @Override
  public boolean isPlain(CrossEntropy loss) {
    return loss.isPlain();
  }
}
