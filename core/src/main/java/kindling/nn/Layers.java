package kindling.nn;

import java.util.List;

/** The built-in layers; meant for a static import. */
public final class Layers {
  private Layers() {}

  /**
   * {@code x weightᵀ + bias} over the last dimension. As in PyTorch, {@code weight} is {@code [out,
   * in]}, and both start uniform within {@code 1 / sqrt(in)} of zero.
   */
  public static Layer linear(long inFeatures, long outFeatures) {
    return linear(inFeatures, outFeatures, true);
  }

  public static Layer linear(long inFeatures, long outFeatures, boolean bias) {
    return new Linear(inFeatures, outFeatures, bias);
  }

  /** Merges all dimensions but the first. */
  public static Layer flatten() {
    return Stateless.FLATTEN;
  }

  public static Layer relu() {
    return Stateless.RELU;
  }

  public static Layer tanh() {
    return Stateless.TANH;
  }

  /** Runs the layers one after another, and names them 0, 1, and so on. */
  public static Layer sequential(Layer... layers) {
    return new Sequential(List.of(layers));
  }
}
