package kindling.nn;

import kindling.nn.internal.layers.Description;
import org.jspecify.annotations.Nullable;

/**
 * Gives a built-in layer its equality and its text. Two layers are equal if their types and
 * descriptions are, however their weights are initialized.
 */
abstract class DescribedLayer implements Layer {
  private static final long serialVersionUID = 1;

  DescribedLayer() {}

  // These are not final, so that javac gives each public subclass a bridge that reflection may
  // call.

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof DescribedLayer && toString().equals(other.toString());
  }

  @Override
  public int hashCode() {
    return toString().hashCode();
  }

  @Override
  public String toString() {
    return Description.of(this);
  }
}
