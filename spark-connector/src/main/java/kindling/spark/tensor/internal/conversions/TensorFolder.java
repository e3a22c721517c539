package kindling.spark.tensor.internal.conversions;

import static kindling.spark.tensor.internal.operations.TensorParts.lineageOf;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.Device;
import kindling.FormatException;
import kindling.KindlingException;
import kindling.io.internal.Fields;
import kindling.io.internal.Json;
import kindling.io.internal.Location;
import kindling.io.internal.SafetensorsReader;
import kindling.io.internal.SafetensorsWriter;
import kindling.io.internal.Source;
import kindling.spark.io.internal.SparkPath;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.files.SharedPath;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Replay;
import kindling.spark.tensor.internal.operations.BlockTasks;
import kindling.spark.tensor.internal.operations.KeyedBlocks;
import kindling.tensor.Tensor;
import org.apache.spark.sql.SparkSession;

/** A distributed tensor as files: one for each block, and a manifest that is written last. */
public final class TensorFolder {
  private static final int VERSION = 1;
  private static final String MANIFEST = "tensor.json";
  private static final String NAME = "block";
  private static final String SAVE_ID = "saveId";
  private static final String SAVE_ID_KEY = "kindling.saveId";
  private static final int MAX_MANIFEST_BYTES = 1 << 20;

  private TensorFolder() {}

  private static Location file(SparkPath folder, BlockIndex index) {
    return folder
        .child(
            IntStream.range(0, index.dim())
                .mapToObj(axis -> "-" + index.get(axis))
                .collect(Collectors.joining("", NAME, ".safetensors")))
        .location();
  }

  public static void save(DistributedTensor x, String given) {
    SparkPath folder = SparkPath.of(given, x.sparkSession());
    try {
      requireNoTensor(folder);
      try (SaveLock lock = SaveLock.take(folder)) {
        // Another save may have finished since the first check.
        requireNoTensor(folder);
        SharedPath shipped = new SharedPath(x.sparkSession(), folder);
        String id = lock.id();
        Replay.run(
            "save",
            List.of(lineageOf(x)),
            built -> {
              KeyedBlocks.of(built.get(0))
                  .foreach(
                      entry -> write(new SaveLock(shipped.open(), id), entry._1(), entry._2()));
              return id;
            });
        byte[] manifest = Json.encode(manifest(x, id) + "\n", given);
        lock.requireHeld();
        folder.child(MANIFEST).location().replace(out -> out.write(manifest));
      }
    } catch (IOException e) {
      throw new KindlingException("cannot save to " + folder + ": " + e, e);
    }
  }

  /**
   * Refuses a folder that holds a tensor. Its blocks would be replaced one by one, perhaps while
   * the new tensor is computed from them.
   */
  private static void requireNoTensor(SparkPath folder) throws IOException {
    if (folder.child(MANIFEST).opens()) {
      throw new KindlingException(
          "save: " + folder + " holds a tensor already; delete it, or use another folder");
    }
  }

  private static JsonObject manifest(DistributedTensor x, String id) {
    JsonObject json = new JsonObject();
    json.addProperty("formatVersion", VERSION);
    json.addProperty("dtype", x.dtype().name());
    json.add("shape", JsonParser.parseString(Arrays.toString(x.shape())));
    json.add("blockShape", JsonParser.parseString(Arrays.toString(x.blockShape())));
    json.addProperty(SAVE_ID, id);
    return json;
  }

  private static void write(SaveLock lock, BlockIndex index, Tensor block) throws IOException {
    Location file = file(lock.folder(), index);
    SafetensorsWriter writer =
        new SafetensorsWriter(Map.of(NAME, block), Map.of(SAVE_ID_KEY, lock.id()), file.toString());
    lock.requireHeld();
    file.replace(
        out -> {
          writer.writeTo(out);
          // A task may outlive its save, and must not replace a block of the next one.
          lock.requireHeld();
        });
    try (Source written = open(file)) {
      requireSave(new SafetensorsReader(written, file.toString()), file, lock.id());
    }
  }

  public static DistributedTensor load(SparkSession spark, String given) {
    SparkPath folder = SparkPath.of(given, spark);
    folder.refuseIfOnlyLocal(MANIFEST, "a tensor");
    Location manifest = folder.child(MANIFEST).location();
    Fields json;
    try (Source source =
        manifest
            .open()
            .orElseThrow(
                () ->
                    new FormatException(
                        "no tensor at "
                            + folder
                            + ": "
                            + MANIFEST
                            + " is missing, as it is after a save that did not finish"))) {
      json = Json.parse(source.stream().readNBytes(MAX_MANIFEST_BYTES), manifest.toString());
    } catch (IOException e) {
      throw new KindlingException("cannot read " + manifest + ": " + e, e);
    }
    if (json.integer("formatVersion") != VERSION) {
      throw json.error(
          "has format version "
              + json.integer("formatVersion")
              + ", and this Kindling reads "
              + VERSION
              + "; use a newer Kindling");
    }
    DType dtype = json.dtype("dtype");
    Grid grid = Grid.of(manifest.toString(), json.integers("shape"), json.integers("blockShape"));
    String id = json.has(SAVE_ID) ? json.string(SAVE_ID) : "";
    SharedPath shipped = new SharedPath(spark, folder);
    return BlockTasks.generate(
        spark,
        grid,
        dtype,
        Device.CPU,
        (index, device) ->
            grid.checked("load: " + given, index, block(file(shipped.open(), index), id), dtype));
  }

  private static Source open(Location file) throws IOException {
    return file.open().orElseThrow(() -> new FormatException(file + " is missing"));
  }

  /** A block with no id is taken on trust: Kindling 0.1.0 and other programs write none. */
  private static void requireSave(SafetensorsReader block, Location file, String id) {
    if (!block.metadata().getOrDefault(SAVE_ID_KEY, id).equals(id)) {
      throw new FormatException(
          file
              + " is from another save than the rest of this tensor; load the folder again, or save it anew");
    }
  }

  private static Tensor block(Location file, String id) {
    try (Source source = open(file)) {
      SafetensorsReader reader = new SafetensorsReader(source, file.toString());
      requireSave(reader, file, id);
      Tensor block = reader.tensors().get(NAME);
      if (block == null) {
        throw new FormatException(file + " holds no tensor called \"" + NAME + "\"");
      }
      return block;
    } catch (IOException e) {
      throw new KindlingException("cannot read " + file + ": " + e, e);
    }
  }
}
