package kindling.io.internal;

import java.util.Arrays;
import kindling.DType;
import kindling.FormatException;

/** The NumPy dtypes that can be read, each with the dtype that holds all of its values. */
public enum NpyType {
  BOOL("b1", DType.BOOL),
  UINT8("u1", DType.U8),
  INT8("i1", DType.I32),
  INT16("i2", DType.I32),
  UINT16("u2", DType.I32),
  INT32("i4", DType.I32),
  UINT32("u4", DType.U32),
  INT64("i8", DType.I64),
  FLOAT16("f2", DType.F16),
  FLOAT32("f4", DType.F32),
  FLOAT64("f8", DType.F64);

  private final String code;
  public final DType dtype;

  /** The size of one element in the file. */
  public final int bytes;

  NpyType(String code, DType dtype) {
    this.code = code;
    this.dtype = dtype;
    this.bytes = Integer.parseInt(code.substring(1));
  }

  boolean isWidened() {
    return bytes < dtype.bytes();
  }

  /** The header's name for this type in little-endian order. */
  String descr() {
    return (bytes == 1 ? "|" : "<") + code;
  }

  public static NpyType of(DType dtype, String file) {
    return Arrays.stream(values())
        .filter(type -> type.dtype == dtype && !type.isWidened())
        .findFirst()
        .orElseThrow(
            () ->
                new FormatException(
                    file
                        + ": NumPy has no "
                        + dtype
                        + "; convert the tensor with to(DType.F32), or use Safetensors"));
  }

  static NpyType named(String descr, String file) {
    for (NpyType type : values()) {
      if (descr.matches((type.bytes == 1 ? "[<>|]" : "[<>]") + type.code)) {
        return type;
      }
    }
    throw new FormatException(
        file
            + ": cannot read the dtype '"
            + descr
            + "'"
            + kind(descr)
            + "; in NumPy, convert the array with astype to bool, or to integers or floats no wider"
            + " than int64 or float64");
  }

  private static String kind(String descr) {
    return switch (descr.length() < 2 ? ' ' : descr.charAt(1)) {
      case 'O' -> " (pickled objects)";
      case 'V' -> " (raw bytes)";
      case 'S', 'U' -> " (strings)";
      case 'M', 'm' -> " (times)";
      case 'c' -> " (complex numbers)";
      default -> descr.endsWith("u8") ? " (uint64)" : "";
    };
  }
}
