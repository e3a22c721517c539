package kindling;

/** The type of a tensor's elements. Each is stored at its true width. */
public enum DType {
  BOOL(1),
  U8(1),
  I32(4),
  /** For storage and indices; arithmetic on it gives {@link #I64}. */
  U32(4),
  I64(8),
  F16(2),
  BF16(2),
  F32(4),
  F64(8);

  private final int bytes;

  DType(int bytes) {
    this.bytes = bytes;
  }

  /** The size of one element. */
  public int bytes() {
    return bytes;
  }

  public boolean isFloatingPoint() {
    return compareTo(F16) >= 0;
  }

  /** The type of a sum or product of the two, as in PyTorch's {@code promote_types}. */
  public static DType promote(DType a, DType b) {
    if ((a == F16 && b == BF16) || (a == BF16 && b == F16)) {
      return F32;
    }
    DType wider = a.compareTo(b) >= 0 ? a : b;
    return wider == U32 ? I64 : wider;
  }
}
