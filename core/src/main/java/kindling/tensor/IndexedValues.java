package kindling.tensor;

/** Elements that were chosen or ordered along a dimension, and where each came from. */
public final class IndexedValues {
  private final Tensor values;
  private final Tensor indices;

  private IndexedValues(Tensor values, Tensor indices) {
    this.values = values;
    this.indices = indices;
  }

  /** The elements of {@code x} at positions along an axis, under another shape. */
  static IndexedValues at(Tensor x, int axis, Tensor positions, long[] shape) {
    Tensor values = x.dim() == 0 ? x.copy() : x.gather(axis, positions);
    return new IndexedValues(values.reshape(shape), positions.reshape(shape));
  }

  /** The elements. The gradient of each goes to the one position that it came from. */
  public Tensor values() {
    return values;
  }

  /** Their I64 positions along the dimension, in the shape of the values. */
  public Tensor indices() {
    return indices;
  }

  @Override
  public String toString() {
    return "values " + values + "\nindices " + indices;
  }
}
