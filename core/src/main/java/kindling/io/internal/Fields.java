package kindling.io.internal;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.FormatException;

/** A JSON object whose fields are read with no coercion, and whose errors say where it is. */
public record Fields(JsonObject json, String where) {
  private static final int QUOTED_LENGTH = 200;

  static Fields of(JsonElement element, String where) {
    if (!(element instanceof JsonObject object)) {
      throw new FormatException(
          where + ": must be a JSON object, not " + brief(element.toString()));
    }
    return new Fields(object, where);
  }

  /** As much of a file's text as a message should quote. */
  public static String brief(String text) {
    return text.length() <= QUOTED_LENGTH ? text : text.substring(0, QUOTED_LENGTH) + "...";
  }

  public FormatException error(String problem) {
    return new FormatException(where + ": " + problem);
  }

  /** The same object under another name in messages. */
  public Fields called(String name) {
    return new Fields(json, name);
  }

  public Set<String> keys() {
    return json.keySet();
  }

  /** A null counts as absent. */
  public boolean has(String key) {
    return json.has(key) && !json.get(key).isJsonNull();
  }

  /** Refuses other keys: a misspelt one that is skipped would silently change a result. */
  public void allowOnly(String... known) {
    List<String> allowed = List.of(known);
    for (String key : keys()) {
      if (!allowed.contains(key)) {
        throw error("unknown field \"" + brief(key) + "\"; the fields are " + allowed);
      }
    }
  }

  public String string(String key) {
    if (get(key) instanceof JsonPrimitive value && value.isString()) {
      return value.getAsString();
    }
    throw mismatch(key, "text");
  }

  public boolean flag(String key) {
    if (get(key) instanceof JsonPrimitive value && value.isBoolean()) {
      return value.getAsBoolean();
    }
    throw mismatch(key, "true or false");
  }

  public double number(String key) {
    if (get(key) instanceof JsonPrimitive value
        && value.isNumber()
        && Double.isFinite(value.getAsDouble())) {
      return value.getAsDouble();
    }
    throw mismatch(key, "a finite number");
  }

  public double[] numbers(String key) {
    return list(key).stream()
        .mapToDouble(
            element -> {
              if (element instanceof JsonPrimitive value && value.isNumber()) {
                return value.getAsDouble();
              }
              throw mismatch(key, "a list of numbers");
            })
        .toArray();
  }

  public long integer(String key) {
    return integer(get(key), key, "a 64-bit integer");
  }

  private long integer(JsonElement element, String key, String wanted) {
    if (!(element instanceof JsonPrimitive value) || !value.isNumber()) {
      throw mismatch(key, wanted);
    }
    try {
      // getAsLong would drop a fraction, and wrap round.
      return Long.parseLong(value.getAsString());
    } catch (NumberFormatException e) {
      throw mismatch(key, wanted);
    }
  }

  public long[] integers(String key) {
    return list(key).stream()
        .mapToLong(element -> integer(element, key, "a list of 64-bit integers"))
        .toArray();
  }

  public List<String> strings(String key) {
    return list(key).stream()
        .map(
            element -> {
              if (element instanceof JsonPrimitive value && value.isString()) {
                return value.getAsString();
              }
              throw mismatch(key, "a list of texts");
            })
        .toList();
  }

  public DType dtype(String key) {
    String name = string(key);
    return Arrays.stream(DType.values())
        .filter(dtype -> dtype.name().equals(name))
        .findFirst()
        .orElseThrow(() -> mismatch(key, "one of " + Arrays.toString(DType.values())));
  }

  public Fields object(String key) {
    return of(get(key), where + ": \"" + brief(key) + "\"");
  }

  public List<Fields> objects(String key) {
    List<JsonElement> list = list(key);
    return IntStream.range(0, list.size())
        .mapToObj(i -> of(list.get(i), where + ": \"" + key + "\"[" + i + "]"))
        .toList();
  }

  private List<JsonElement> list(String key) {
    if (get(key) instanceof JsonArray array) {
      return array.asList();
    }
    throw mismatch(key, "a list");
  }

  private JsonElement get(String key) {
    JsonElement value = json.get(key);
    if (value == null) {
      throw error("the field \"" + key + "\" is missing");
    }
    return value;
  }

  private FormatException mismatch(String key, String wanted) {
    return error(
        "\"" + brief(key) + "\" must be " + wanted + ", not " + brief(get(key).toString()));
  }
}
