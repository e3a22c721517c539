package kindling.nn.internal.format;

import com.google.gson.JsonObject;
import java.util.Objects;
import kindling.DType;
import kindling.FormatException;
import kindling.KindlingException;
import kindling.io.internal.Fields;
import kindling.nn.Layer;
import kindling.nn.Network;
import kindling.nn.internal.Preparation;
import kindling.nn.internal.PreparationJson;
import kindling.nn.internal.graph.NetworkGraph;

/** The content of {@code network.json}: all of a network but its weights. */
record NetworkJson(NetworkGraph graph, long seed) {
  static final String SAVE_ID = "saveId";

  private static final int FORMAT_VERSION = 1;

  JsonObject write(String file) {
    JsonObject json = new JsonObject();
    json.addProperty("formatVersion", FORMAT_VERSION);
    json.addProperty("dtype", graph.dtype().name());
    json.add("layer", LayerJson.write(graph.layer(), file));
    Preparation preparation = graph.preparation();
    if (preparation != null) {
      json.add("preparation", PreparationJson.write(preparation, file));
    }
    JsonObject provenance = new JsonObject();
    // Only a jar has a manifest.
    String version = Network.class.getPackage().getImplementationVersion();
    provenance.addProperty("kindlingVersion", Objects.requireNonNullElse(version, "unknown"));
    provenance.addProperty("seed", seed);
    json.add("provenance", provenance);
    return json;
  }

  static void checkVersion(Fields json) {
    long version = json.integer("formatVersion");
    if (version != FORMAT_VERSION) {
      throw json.error(
          "has format version "
              + version
              + ", and this Kindling reads version "
              + FORMAT_VERSION
              + (version > FORMAT_VERSION ? "; upgrade Kindling" : ""));
    }
  }

  static NetworkJson read(Fields json, CustomTypes types) {
    checkVersion(json);
    json.allowOnly("formatVersion", "dtype", "layer", "preparation", "provenance", SAVE_ID);
    DType dtype = json.dtype("dtype");
    Layer layer = LayerJson.read(json.object("layer"), types, json.where());
    Preparation preparation =
        json.has("preparation") ? PreparationJson.read(json.object("preparation")) : null;
    long seed = json.object("provenance").integer("seed");
    try {
      return new NetworkJson(new NetworkGraph(layer, dtype, preparation), seed);
    } catch (KindlingException e) {
      throw new FormatException(json.where() + ": " + e.getMessage(), e);
    }
  }
}
