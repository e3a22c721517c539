package kindling.backend.cpu;

import kindling.DType;
import kindling.backend.cpu.simd.Provider;

/** The three domains, and which dtypes compute in each. */
final class Domains {
  static final FloatDomain FLOAT = Provider.isVector() ? VectorDomain.create() : new FloatDomain();
  static final DoubleDomain DOUBLE = new DoubleDomain();
  static final LongDomain LONG = new LongDomain();

  private Domains() {}

  static Domain<?> of(DType dtype) {
    return switch (dtype) {
      case F16, BF16, F32 -> FLOAT;
      case F64 -> DOUBLE;
      case BOOL, U8, I32, U32, I64 -> LONG;
    };
  }
}
