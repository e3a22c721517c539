package kindling.backend.cuda;

import kindling.DType;

/** The three types in which kernels compute: float for F32 and the halves, double, and i64. */
final class CudaDomains {
  private CudaDomains() {}

  static DType of(DType dtype) {
    return dtype == DType.F64 ? DType.F64 : dtype.isFloatingPoint() ? DType.F32 : DType.I64;
  }

  static String suffix(DType dtype) {
    return dtype == DType.F64 ? "_f64" : dtype.isFloatingPoint() ? "_f32" : "_i64";
  }
}
