package kindling.tensor;

/** What fills the border that {@link Tensor#pad(long[], PadMode)} adds around {@code 1 2 3}. */
public enum PadMode {
  /** Zeros: {@code 0 0 1 2 3 0 0}. */
  CONSTANT,
  /** A mirror image without the edge: {@code 3 2 1 2 3 2 1}. Each width is less than the size. */
  REFLECT,
  /** The edge again: {@code 1 1 1 2 3 3 3}. */
  REPLICATE
}
