package kindling.io.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import kindling.DType;
import kindling.FormatException;
import kindling.Layout;
import kindling.ShapeException;

/** What an npy file says of its array, in a Python dictionary with three keys. */
public record NpyHeader(ElementFormat format, boolean fortranOrder, Layout layout) {
  static final String MAGIC = "\u0093NUMPY";

  private static final int ALIGNMENT = 64;
  private static final Pattern STRUCTURED = Pattern.compile("['\"]descr['\"]\\s*+:\\s*+\\[");

  /** A key, and a value that is a short string, a truth value or a flat tuple. */
  private static final Pattern ENTRY =
      Pattern.compile(
          "\\s*+(['\"])(?<key>descr|fortran_order|shape)\\1\\s*+:\\s*+"
              + "(?<value>(['\"])[!-~&&[^'\"]]{0,32}\\4|True|False|\\([^()]*+\\))\\s*+(,|\\z)");

  /** Python 2 ended a long integer with an L. */
  private static final Pattern SIZE = Pattern.compile("\\s*+(\\d{1,18})L?\\s*+");

  /** All that comes before the data, in version 1, which holds any shape of 64 dimensions. */
  public static byte[] encode(DType dtype, long[] shape, String file) {
    String text =
        "{'descr': '"
            + NpyType.of(dtype, file).descr()
            + "', 'fortran_order': False, 'shape': "
            + Arrays.stream(shape)
                .mapToObj(Long::toString)
                .collect(joining(", ", "(", shape.length == 1 ? ",)" : ")"))
            + ", }";
    int prefix = MAGIC.length() + 2 + Short.BYTES;
    String padded = text + " ".repeat(Math.floorMod(-prefix - text.length() - 1, ALIGNMENT)) + "\n";
    return ByteBuffer.allocate(prefix + padded.length())
        .order(ByteOrder.LITTLE_ENDIAN)
        .put(MAGIC.getBytes(ISO_8859_1))
        .put(new byte[] {1, 0})
        .putShort((short) padded.length())
        .put(padded.getBytes(ISO_8859_1))
        .array();
  }

  static NpyHeader parse(String text, String file) {
    if (STRUCTURED.matcher(text).find()) {
      throw new FormatException(
          file + ": cannot read a structured dtype; save each field as an array of its own");
    }
    Map<String, String> entries = entries(text.strip(), file);
    String descr = Objects.requireNonNullElse(entries.get("descr"), "");
    String fortranOrder = Objects.requireNonNullElse(entries.get("fortran_order"), "");
    String shape = Objects.requireNonNullElse(entries.get("shape"), "");
    if (!descr.matches("['\"].*")
        || !fortranOrder.matches("True|False")
        || !shape.startsWith("(")) {
      throw malformed(file);
    }
    return new NpyHeader(
        new ElementFormat(NpyType.named(inside(descr), file), descr.charAt(1) == '>'),
        fortranOrder.equals("True"),
        layout(inside(shape), file));
  }

  private static Map<String, String> entries(String text, String file) {
    if (!text.startsWith("{") || !text.endsWith("}")) {
      throw malformed(file);
    }
    String body = inside(text).strip();
    Map<String, String> entries = new HashMap<>();
    Matcher entry = ENTRY.matcher(body);
    for (int at = 0; at < body.length(); at = entry.end()) {
      if (!entry.region(at, body.length()).lookingAt()
          || entries.put(entry.group("key"), entry.group("value")) != null) {
        throw malformed(file);
      }
    }
    return entries;
  }

  private static Layout layout(String tuple, String file) {
    String[] parts = tuple.split(",", -1);
    long[] shape = new long[parts[parts.length - 1].isBlank() ? parts.length - 1 : parts.length];
    for (int axis = 0; axis < shape.length; axis++) {
      Matcher size = SIZE.matcher(parts[axis]);
      if (!size.matches()) {
        throw new FormatException(
            file + ": size " + axis + " of its shape is not a whole number from 0 up to 10^18");
      }
      shape[axis] = Long.parseLong(size.group(1));
    }
    try {
      return Layout.of(shape);
    } catch (ShapeException e) {
      throw new FormatException(file + ": " + e.getMessage(), e);
    }
  }

  private static String inside(String enclosed) {
    return enclosed.substring(1, enclosed.length() - 1);
  }

  private static FormatException malformed(String file) {
    return new FormatException(
        file
            + ": its header must be a dictionary of just 'descr' (a string), 'fortran_order' (True"
            + " or False) and 'shape' (a tuple)");
  }
}
