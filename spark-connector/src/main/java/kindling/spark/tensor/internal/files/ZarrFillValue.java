package kindling.spark.tensor.internal.files;

import com.google.gson.JsonPrimitive;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import kindling.DType;
import kindling.Device;
import kindling.io.internal.ElementFormat;
import kindling.io.internal.Fields;
import kindling.io.internal.NpyType;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;

/** Reads the value that stands for every element of an absent chunk. */
final class ZarrFillValue {
  private static final String KEY = "fill_value";

  private ZarrFillValue() {}

  /** A tensor of the type's dtype, with no dimensions. */
  static Tensor parse(Fields json, NpyType type) {
    if (type == NpyType.BOOL) {
      return ofBits(type, json.flag(KEY) ? 1 : 0).keep();
    }
    return (type.dtype.isFloatingPoint() ? floating(json, type) : integer(json, type)).keep();
  }

  private static Tensor integer(Fields json, NpyType type) {
    long value = json.integer(KEY);
    Tensor fill = ofBits(type, value);
    if (fill.toLongArray()[0] != value) {
      throw json.error(ZarrMetadata.name(type) + " cannot hold the fill value " + value);
    }
    return fill;
  }

  private static Tensor floating(Fields json, NpyType type) {
    if (!(json.json().get(KEY) instanceof JsonPrimitive value) || !value.isString()) {
      return rounded(json.number(KEY), type);
    }
    String text = value.getAsString();
    if (text.matches("NaN|-?Infinity")) {
      return rounded(Double.parseDouble(text), type);
    }
    if (text.matches("0x\\p{XDigit}{" + 2 * type.bytes + "}")) {
      return ofBits(type, HexFormat.fromHexDigitsToLong(text.substring(2)));
    }
    throw json.error(
        "the fill value \""
            + Fields.brief(text)
            + "\" is not NaN, Infinity, -Infinity, or 0x and "
            + 2 * type.bytes
            + " hexadecimal digits");
  }

  private static Tensor rounded(double value, NpyType type) {
    return Tensor.on(Device.CPU, DType.F64).scalar(value).to(type.dtype);
  }

  /** The element that the lowest bytes of a number spell. */
  private static Tensor ofBits(NpyType type, long bits) {
    byte[] bytes = ByteBuffer.allocate(Long.BYTES).putLong(bits).array();
    Tensor element = RawBytes.allocate(type.dtype);
    try {
      new ElementFormat(type, /* bigEndian= */ true)
          .read(
              new ByteArrayInputStream(bytes, Long.BYTES - type.bytes, type.bytes), element, 0, 1);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return element;
  }
}
