package kindling.io.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import com.google.gson.Strictness;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import java.io.IOException;
import java.io.StringReader;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import kindling.FormatException;

/**
 * Strict JSON in UTF-8. Gson's own tree reader would keep the last of two equal keys, and has no
 * bound on the memory that a tree takes.
 */
public final class Json {
  private static final int MAX_DEPTH = 200;
  private static final int MAX_VALUES = 2_000_000;

  private final JsonReader reader;
  private final String where;
  private int values;

  private Json(String text, String where) {
    this.reader = new JsonReader(new StringReader(text));
    this.where = where;
    reader.setStrictness(Strictness.STRICT);
  }

  /** The one object that the text holds; {@code where} starts every message about it. */
  public static Fields parse(String text, String where) {
    Json json = new Json(text, where);
    try {
      JsonElement root = json.value(1);
      if (json.reader.peek() != JsonToken.END_DOCUMENT) {
        throw new IOException("text follows the value");
      }
      return Fields.of(root, where);
    } catch (IOException | JsonParseException e) {
      throw new FormatException(
          where + ": the JSON is cut or malformed at " + Fields.brief(json.reader.getPath()), e);
    }
  }

  public static Fields parse(byte[] bytes, String where) {
    try {
      return parse(UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString(), where);
    } catch (CharacterCodingException e) {
      throw new FormatException(where + ": the text is not UTF-8", e);
    }
  }

  /** The text in UTF-8. {@code getBytes} would turn half a surrogate pair into a question mark. */
  public static byte[] encode(String text, String where) {
    try {
      ByteBuffer encoded = UTF_8.newEncoder().encode(CharBuffer.wrap(text));
      byte[] bytes = new byte[encoded.remaining()];
      encoded.get(bytes);
      return bytes;
    } catch (CharacterCodingException e) {
      throw new FormatException(where + ": a name or text is not valid Unicode", e);
    }
  }

  private JsonElement value(int depth) throws IOException {
    if (depth > MAX_DEPTH) {
      throw new FormatException(where + ": JSON may be nested at most " + MAX_DEPTH + " deep");
    }
    if (++values > MAX_VALUES) {
      throw new FormatException(where + ": JSON may hold at most " + MAX_VALUES + " values");
    }
    return switch (reader.peek()) {
      case BEGIN_OBJECT -> object(depth);
      case BEGIN_ARRAY -> array(depth);
      default -> JsonParser.parseReader(reader);
    };
  }

  private JsonObject object(int depth) throws IOException {
    JsonObject object = new JsonObject();
    reader.beginObject();
    while (reader.hasNext()) {
      String key = reader.nextName();
      if (object.has(key)) {
        throw new FormatException(where + ": the key \"" + Fields.brief(key) + "\" appears twice");
      }
      object.add(key, value(depth + 1));
    }
    reader.endObject();
    return object;
  }

  private JsonArray array(int depth) throws IOException {
    JsonArray array = new JsonArray();
    reader.beginArray();
    while (reader.hasNext()) {
      array.add(value(depth + 1));
    }
    reader.endArray();
    return array;
  }
}
