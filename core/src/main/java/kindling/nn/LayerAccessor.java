package kindling.nn;

import com.google.gson.JsonObject;
import java.util.Map;
import java.util.function.BiFunction;
import kindling.DType;
import kindling.ShapeException;
import kindling.backend.Draw;
import kindling.backend.Epilogue;
import kindling.backend.Scope;
import kindling.nn.internal.graph.ForwardContext;
import kindling.nn.internal.graph.LayerNode;
import kindling.nn.internal.graph.PassAccess;
import kindling.nn.internal.layers.BuiltInType;
import kindling.nn.internal.layers.LayerAccess;
import kindling.tensor.Tensor;
import kindling.tensor.internal.LinearEpilogue;
import kindling.tensor.internal.TensorAccess;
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
  public boolean onlyScores(Pass pass) {
    return pass.context.onlyScores();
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
  public Tensor linear(Pass pass, String child, Tensor x, LinearEpilogue epilogue) {
    LayerNode node = pass.node.child(child);
    return node.layer instanceof Linear linear && !pass.isObserved()
        ? node.forward(pass.context, own -> linear.forward(own, x, epilogue))
        : epilogue.apply(pass.forward(child, x));
  }

  @Override
  public Tensor normalized(
      Pass pass,
      String convolution,
      String norm,
      Tensor x,
      @Nullable Tensor residual,
      boolean relu) {
    LayerNode first = pass.node.child(convolution);
    LayerNode second = pass.node.child(norm);
    ForwardContext context = pass.context;
    if (context.onlyScores()
        && pass.dtype() == DType.F32
        && !pass.device().isCuda()
        && first.layer instanceof Convolution filters
        && second.layer instanceof BatchNorm statistics) {
      Epilogue epilogue = statistics.epilogue(new Pass(context, second), residual, relu);
      try {
        Tensor fused = filters.forward(new Pass(context, first), x, epilogue);
        if (fused != null) {
          return pass.node.visible(fused);
        }
      } catch (ShapeException e) {
        throw context.blame(first, e);
      }
    }
    Tensor y = pass.forward(norm, pass.forward(convolution, x));
    Tensor sum = residual == null ? y : y.add(residual);
    return relu ? sum.relu() : sum;
  }

  @Override
  public Tensor chain(Pass pass, Tensor x, int steps, BiFunction<Integer, Tensor, Tensor> step) {
    Scope scope = pass.context.onlyScores() && pass.node.isAllBuiltIn() ? Scope.current() : null;
    int mark = scope == null ? 0 : scope.mark();
    Tensor y = x;
    for (int i = 0; i < steps; i++) {
      // Not after the last step, which may be a network's last layer and have further outputs.
      if (scope != null) {
        scope.releaseSince(mark, TensorAccess.TENSORS.data(y).storage()::equals);
      }
      y = step.apply(i, y);
    }
    return y;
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
