package kindling.spark.tensor.internal.files;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import kindling.DType;
import kindling.FormatException;
import kindling.Layout;
import kindling.ShapeException;
import kindling.io.internal.ElementFormat;
import kindling.io.internal.Fields;
import kindling.io.internal.NpyType;
import kindling.spark.tensor.ZarrCompression;
import kindling.spark.tensor.internal.grid.Grid;

/** Reads and writes the {@code zarr.json} of an array. */
public final class ZarrMetadata {
  private static final Set<String> FIELDS =
      Set.of(
          "zarr_format",
          "node_type",
          "shape",
          "data_type",
          "chunk_grid",
          "chunk_key_encoding",
          "fill_value",
          "codecs",
          "attributes",
          "dimension_names",
          "storage_transformers");

  /** The most that a block may take. */
  private static final long MAX_CHUNK_BYTES = 1L << 30;

  /** A data type, grid, key encoding or codec. One with no settings may be just its name. */
  private record Extension(String name, Fields settings) {
    static Extension of(JsonElement element, Fields parent) {
      Fields none = new Fields(new JsonObject(), parent.where());
      if (!(element instanceof JsonObject object)) {
        return new Extension(
            element instanceof JsonPrimitive ? element.getAsString() : element.toString(), none);
      }
      Fields json = new Fields(object, parent.where());
      return new Extension(
          json.string("name"), json.has("configuration") ? json.object("configuration") : none);
    }

    static Extension at(Fields json, String key) {
      return of(field(json, key), json);
    }

    FormatException refused(String kind, String remedy) {
      return settings.error(
          "cannot read the " + kind + " \"" + Fields.brief(name) + "\"; " + remedy);
    }
  }

  private ZarrMetadata() {}

  /** For an array with a chunk for each block. */
  public static String text(DType dtype, Grid grid, ZarrCompression compression, String folder) {
    if (dtype == DType.BF16) {
      throw new FormatException(
          folder + ": Zarr has no BF16; convert the tensor with to(DType.F32), or use save");
    }
    return """
        {
          "zarr_format": 3,
          "node_type": "array",
          "shape": %s,
          "data_type": "%s",
          "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": %s}},
          "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
          "fill_value": %s,
          "codecs": [{"name": "bytes", "configuration": {"endian": "little"}}%s],
          "attributes": {}
        }
        """
        .formatted(
            Arrays.toString(grid.shape()),
            name(NpyType.of(dtype, folder)),
            Arrays.toString(grid.blockShape()),
            dtype == DType.BOOL ? "false" : "0",
            ZarrCompressors.json(compression).map(codec -> ", " + codec).orElse(""));
  }

  public static ZarrArray parse(Fields json) {
    refuseUnknownFields(json);
    NpyType type = type(Extension.at(json, "data_type"));
    List<Extension> codecs = list(json, "codecs");
    ZarrCompression compression = compression(json, codecs);
    long[] shape = sizes(json, "shape");
    return new ZarrArray(
        shape,
        chunkShape(Extension.at(json, "chunk_grid"), shape, type.dtype),
        keys(Extension.at(json, "chunk_key_encoding")),
        new ElementFormat(type, isBigEndian(codecs.get(0).settings(), type)),
        compression,
        ZarrFillValue.parse(json, type));
  }

  private static void refuseUnknownFields(Fields json) {
    for (String key : json.keys()) {
      boolean optional =
          json.json().get(key) instanceof JsonObject value
              && new JsonPrimitive(false).equals(value.get("must_understand"));
      if (!FIELDS.contains(key) && !optional) {
        throw json.error(
            "cannot read the extension \"" + Fields.brief(key) + "\"; write the array without it");
      }
    }
    if (json.has("storage_transformers") && !list(json, "storage_transformers").isEmpty()) {
      throw list(json, "storage_transformers")
          .get(0)
          .refused("storage transformer", "write the array without it");
    }
  }

  private static JsonElement field(Fields json, String key) {
    JsonElement value = json.json().get(key);
    if (value == null) {
      throw json.error("the field \"" + key + "\" is missing");
    }
    return value;
  }

  private static List<Extension> list(Fields json, String key) {
    if (!(field(json, key) instanceof JsonArray array)) {
      throw json.error("\"" + key + "\" must be a list");
    }
    return array.asList().stream().map(element -> Extension.of(element, json)).toList();
  }

  /** Zarr's names for these types are NumPy's. */
  static String name(NpyType type) {
    return type.name().toLowerCase(Locale.ROOT);
  }

  private static NpyType type(Extension type) {
    return Arrays.stream(NpyType.values())
        .filter(known -> name(known).equals(type.name()))
        .findFirst()
        .orElseThrow(
            () ->
                type.refused(
                    "data type",
                    "convert the array with astype to one of "
                        + Arrays.stream(NpyType.values()).map(ZarrMetadata::name).toList()));
  }

  private static long[] sizes(Fields json, String key) {
    long[] sizes = json.integers(key);
    try {
      if (Layout.of(sizes).count() > Long.MAX_VALUE / Long.BYTES) {
        throw json.error("\"" + key + "\" " + Arrays.toString(sizes) + " has too many elements");
      }
    } catch (ShapeException e) {
      throw new FormatException(json.where() + ": \"" + key + "\": " + e.getMessage(), e);
    }
    return sizes;
  }

  private static long[] chunkShape(Extension grid, long[] shape, DType dtype) {
    if (!grid.name().equals("regular")) {
      throw grid.refused("chunk grid", "write the array with chunks of one shape");
    }
    long[] chunk = sizes(grid.settings(), "chunk_shape");
    boolean empty = Layout.of(shape).count() == 0;
    if (chunk.length != shape.length || (!empty && Layout.of(chunk).count() == 0)) {
      throw grid.settings()
          .error(
              "chunks of "
                  + Arrays.toString(chunk)
                  + " do not suit the shape "
                  + Arrays.toString(shape));
    }
    if (new Grid(shape, chunk).blockElements() > MAX_CHUNK_BYTES / dtype.bytes()) {
      throw grid.settings()
          .error(
              "chunks of "
                  + Arrays.toString(chunk)
                  + " take over 1 GiB each; write the array with smaller ones");
    }
    return chunk;
  }

  private static ZarrArray.ChunkKeys keys(Extension encoding) {
    boolean prefixed = encoding.name().equals("default");
    if (!prefixed && !encoding.name().equals("v2")) {
      throw encoding.refused("chunk key encoding", "write the array with \"default\" or \"v2\"");
    }
    Fields settings = encoding.settings();
    String usual = prefixed ? "/" : ".";
    String separator = settings.has("separator") ? settings.string("separator") : usual;
    if (!separator.equals("/") && !separator.equals(".")) {
      throw settings.error(
          "the separator must be \"/\" or \".\", not \"" + Fields.brief(separator) + "\"");
    }
    return new ZarrArray.ChunkKeys(prefixed, separator);
  }

  private static ZarrCompression compression(Fields json, List<Extension> codecs) {
    List<String> names = codecs.stream().map(Extension::name).toList();
    String remedy =
        "write the array with no shards or filters, and with zstd, gzip or no compressor";
    for (Extension codec : codecs) {
      if (!Set.of("bytes", "zstd", "gzip").contains(codec.name())) {
        throw codec.refused("codec", remedy);
      }
    }
    return switch (String.join(" ", names)) {
      case "bytes" -> ZarrCompression.NONE;
      case "bytes zstd" -> ZarrCompression.ZSTD;
      case "bytes gzip" -> ZarrCompression.GZIP;
      default ->
          throw json.error(
              "cannot read the codecs " + Fields.brief(names.toString()) + "; " + remedy);
    };
  }

  /** A type of one byte needs no order. */
  private static boolean isBigEndian(Fields settings, NpyType type) {
    String endian = type.bytes == 1 ? "little" : settings.string("endian");
    if (!endian.equals("little") && !endian.equals("big")) {
      throw settings.error(
          "\"endian\" must be \"little\" or \"big\", not \"" + Fields.brief(endian) + "\"");
    }
    return endian.equals("big");
  }
}
