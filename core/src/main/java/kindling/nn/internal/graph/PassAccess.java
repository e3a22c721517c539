package kindling.nn.internal.graph;

import kindling.internal.Accessors;
import kindling.nn.Pass;

/** Opens the package-private constructor of {@link Pass}. */
public interface PassAccess {
  PassAccess PASSES = Accessors.open(PassAccess.class, Pass.class, "LayerAccessor");

  Pass pass(ForwardContext context, LayerNode node);
}
