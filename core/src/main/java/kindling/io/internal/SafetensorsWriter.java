package kindling.io.internal;

import static kindling.io.internal.SafetensorsReader.MAX_HEADER_BYTES;
import static kindling.io.internal.SafetensorsReader.METADATA;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import kindling.FormatException;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;

/** The bytes of a safetensors file. The constructor refuses what could not be read again. */
public final class SafetensorsWriter implements Location.Content {
  private final List<Map.Entry<String, Tensor>> inFileOrder;
  private final byte[] header;

  public SafetensorsWriter(Map<String, Tensor> tensors, Map<String, String> metadata, String file) {
    // Widest first, after a padded header: every tensor is aligned for readers that map the file.
    this.inFileOrder =
        tensors.entrySet().stream()
            .sorted(Comparator.comparingInt(entry -> -entry.getValue().dtype().bytes()))
            .toList();
    Map<String, JsonObject> entries = new HashMap<>();
    long position = 0;
    for (Map.Entry<String, Tensor> named : inFileOrder) {
      if (named.getKey().equals(METADATA)) {
        throw new FormatException(
            file + ": safetensors reserves the name \"" + METADATA + "\"; rename that tensor");
      }
      Tensor tensor = named.getValue();
      long end = position + tensor.numel() * tensor.dtype().bytes();
      JsonObject entry = new JsonObject();
      entry.addProperty("dtype", tensor.dtype().name());
      entry.add("shape", array(tensor.shape()));
      entry.add("data_offsets", array(position, end));
      entries.put(named.getKey(), entry);
      position = end;
    }
    JsonObject json = new JsonObject();
    if (!metadata.isEmpty()) {
      JsonObject texts = new JsonObject();
      new TreeMap<>(metadata).forEach(texts::addProperty);
      json.add(METADATA, texts);
    }
    tensors.keySet().forEach(name -> json.add(name, entries.get(name)));
    this.header = padded(json.toString(), file + ": header");
  }

  private static JsonArray array(long... values) {
    JsonArray array = new JsonArray();
    Arrays.stream(values).forEach(array::add);
    return array;
  }

  private static byte[] padded(String text, String where) {
    byte[] bytes = Json.encode(text, where);
    if (bytes.length > MAX_HEADER_BYTES) {
      throw new FormatException(
          where + ": would take " + bytes.length + " bytes, and the limit is " + MAX_HEADER_BYTES);
    }
    // Applies the reader's limits.
    Json.parse(text, where);
    byte[] padded = Arrays.copyOf(bytes, (bytes.length + 7) / 8 * 8);
    Arrays.fill(padded, bytes.length, padded.length, (byte) ' ');
    return padded;
  }

  @Override
  public void writeTo(OutputStream out) throws IOException {
    out.write(
        ByteBuffer.allocate(Long.BYTES)
            .order(ByteOrder.LITTLE_ENDIAN)
            .putLong(header.length)
            .array());
    out.write(header);
    for (Map.Entry<String, Tensor> named : inFileOrder) {
      RawBytes.write(named.getValue(), out);
    }
  }
}
