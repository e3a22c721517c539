package kindling.nn.internal.layers;

import com.google.gson.JsonObject;
import java.util.Map;
import java.util.function.BiFunction;
import kindling.backend.Draw;
import kindling.internal.Accessors;
import kindling.nn.CrossEntropy;
import kindling.nn.Init;
import kindling.nn.Layer;
import kindling.nn.Parameter;
import kindling.nn.Pass;
import kindling.tensor.Tensor;
import kindling.tensor.internal.LinearEpilogue;
import org.jspecify.annotations.Nullable;

/** Opens the package-private side of layers and their parameters. */
public interface LayerAccess {
  LayerAccess LAYERS = Accessors.open(LayerAccess.class, Layer.class, "LayerAccessor");

  /** By the names under which they are saved, in alphabetical order. */
  Map<String, BuiltInType> builtInTypes();

  /** False for a user's layer, even one that goes by a built-in name. */
  boolean isBuiltIn(Layer layer);

  /** Whether each layer's output is being watched, so that layers must not be reordered. */
  boolean isObserved(Pass pass);

  /** Whether nothing but the network's outputs will be read: no gradient, and no layer's own. */
  boolean onlyScores(Pass pass);

  /** Whether a sequence layer that names no lengths is to use those of the network's text. */
  boolean hasTextLengths(Pass pass);

  /** Runs a child and then the epilogue, which a linear layer does as a part of its product. */
  Tensor linear(Pass pass, String child, Tensor x, LinearEpilogue epilogue);

  /**
   * Runs two children in turn, adds the residual if there is one, and applies a ReLU if asked. In
   * scoring, a convolution and a batch norm do all that in one kernel.
   */
  Tensor normalized(
      Pass pass,
      String convolution,
      String norm,
      Tensor x,
      @Nullable Tensor residual,
      boolean relu);

  /**
   * Passes {@code x} through some steps, of which each reads only the one before. In scoring, their
   * other results go back to the pool as each ends.
   */
  Tensor chain(Pass pass, Tensor x, int steps, BiFunction<Integer, Tensor, Tensor> step);

  /** The uniform numbers that {@link Pass#rand} would give next. */
  Draw draw(Pass pass, long[] shape);

  /**
   * The same for rows of unequal length. It has the first position of each row, from which the
   * row's numbers follow, so they do not depend on the other rows' lengths.
   */
  Draw drawByRow(Pass pass);

  /** Whether the loss has class labels that all weigh the same, and no smoothing. */
  boolean isPlain(CrossEntropy loss);

  Init init(Parameter parameter);

  /** First values that are a copy of these. With null, the parameter can only be loaded. */
  Init given(@Nullable Tensor values);

  /** The init as JSON, in the form of a description's {@code weightInit}. */
  JsonObject describe(Init init);

  /** The first values of a parameter that has this full name in a network with this seed. */
  Tensor initialValue(Parameter parameter, long seed, String fullName);
}
