package kindling.nn.internal.layers;

import kindling.nn.Layer;

/** A built-in layer that only arranges others, so a network can be taken apart at it. */
public sealed interface Container extends Layer permits Sequential, Named, Concat, Residual {
  /** Whether a child gets this layer's own input, unchanged. */
  boolean feeds(String child);

  /** Whether this layer's input goes into its output other than through a child. */
  default boolean passesInputOn() {
    return children().isEmpty();
  }

  /** A copy with another layer in a child's place, under the same name unless it brings one. */
  Layer with(String child, Layer replacement);
}
