package kindling.spark.ml;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import kindling.FormatException;
import kindling.KindlingException;
import kindling.io.internal.Drafts;
import kindling.io.internal.Fields;
import kindling.io.internal.Json;
import kindling.io.internal.Source;
import kindling.nn.Layers;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Plan;
import kindling.pretrained.Pretrained;
import kindling.spark.io.internal.SparkPath;
import kindling.spark.ml.internal.LoadedStages;
import org.apache.hadoop.fs.FileStatus;
import org.apache.spark.ml.Model;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.ml.util.DefaultParamsReader$;
import org.apache.spark.ml.util.DefaultParamsWriter;
import org.apache.spark.ml.util.DefaultParamsWriter$;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.datasources.DataSource;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * A saved stage: Spark's own {@code metadata}, then {@code network} if it has one, and last {@code
 * stage.json}.
 */
final class StageFolder {
  private static final int FORMAT_VERSION = 2;
  private static final String FILE = "stage.json";
  private static final String NETWORK = "network";
  private static final String METADATA = "metadata";

  /** A subfolder with a whole stage that is about to replace the folder's own. */
  private static final String NEXT = ".next";

  private static final int MOST_BYTES = 32 << 20;

  /**
   * What a stage holds besides its parameters.
   *
   * @param outputs a model's classes, or the size of its vector of predictions; otherwise zero
   * @param labelType of a classifier's labels, where they were text or booleans
   */
  record State(@Nullable Network network, int outputs, @Nullable DataType labelType)
      implements Serializable {
    State(@Nullable Network network, int outputs) {
      this(network, outputs, null);
    }

    Network required() {
      if (network == null) {
        throw new KindlingException(
            "this stage has no network; make it with one, or by fit or load");
      }
      return network;
    }
  }

  private StageFolder() {}

  static MLWriter writer(Params stage, State state) {
    MLWriter parameters = new DefaultParamsWriter(stage);
    return new MLWriter() {
      @Override
      public void save(String path) throws IOException {
        if (optionMap().contains(ClientParams.FOR_TRANSFORMERS)) {
          Pretrained.save(state.required(), path);
          return;
        }
        // A layer that cannot be saved is refused before anything is written.
        if (state.network() != null) {
          String unused = Layers.toJson(state.network().layer());
        }
        SparkPath folder = SparkPath.of(path, sparkSession());
        if (shouldOverwrite()
            && exists(folder)
            && folder.files().getFileStatus(folder.path()).isDirectory()) {
          // Spark would delete the old model first.
          replace(folder, parameters.session(sparkSession()), state);
        } else {
          super.save(folder.path().toString());
        }
      }

      /**
       * From Spark 4.1 on, a Connect server copies each model to the driver's own disk, so that it
       * can drop it from memory. No task may take part.
       */
      @Override
      public void saveToLocal(String path) throws IOException {
        SparkPath folder = onDriver(path, sparkSession());
        String metadata = DefaultParamsWriter$.MODULE$.getMetadataToSave(stage, sparkSession());
        Files.writeString(Files.createDirectories(Path.of(path)).resolve(METADATA), metadata);
        state.required().save(folder.child(NETWORK).locationText());
        finish(folder, state);
      }

      @Override
      public void saveImpl(String path) {
        try {
          SparkPath folder = SparkPath.of(path, sparkSession());
          writeParts(folder, parameters.session(sparkSession()), state);
          finish(folder, state);
        } catch (IOException e) {
          throw new KindlingException("cannot save to " + path + ": " + e, e);
        }
      }
    };
  }

  private static void writeParts(SparkPath folder, MLWriter parameters, State state)
      throws IOException {
    parameters.save(folder.path().toString());
    // Spark writes the parameters in a task, which may have a disk of its own.
    if (folder
            .files()
            .listStatus(folder.child(METADATA).path(), file -> file.getName().startsWith("part-"))
            .length
        == 0) {
      throw new KindlingException(
          "cannot save to "
              + folder
              + ": the driver cannot see what an executor wrote there; give a folder that they share");
    }
    if (state.network() != null) {
      state.network().save(folder.child(NETWORK).locationText());
    }
  }

  private static void finish(SparkPath folder, State state) throws IOException {
    JsonObject json = new JsonObject();
    json.addProperty("formatVersion", FORMAT_VERSION);
    json.addProperty("hasNetwork", state.network() != null);
    json.addProperty("outputs", state.outputs());
    json.add("frozen", frozen(state.network()));
    if (state.labelType() != null) {
      json.addProperty("labelType", state.labelType().typeName());
    }
    folder
        .child(FILE)
        .location()
        .replace(out -> out.write(json.toString().getBytes(StandardCharsets.UTF_8)));
  }

  /**
   * Writes the whole stage inside the old one's folder, and only then moves it over the old one.
   */
  private static void replace(SparkPath folder, MLWriter parameters, State state)
      throws IOException {
    moveUp(folder);
    SparkPath draft = folder.child(Drafts.newName());
    try {
      writeParts(draft, parameters, state);
      rename(draft, folder.child(NEXT));
    } finally {
      folder.files().delete(draft.path(), true);
    }
    finish(folder.child(NEXT), state);
    Set<String> written = moveUp(folder);
    if (!written.contains(METADATA)) {
      throw new KindlingException("cannot save to " + folder + ": another save is writing there");
    }
    for (FileStatus entry : folder.files().listStatus(folder.path())) {
      if (!written.contains(entry.getPath().getName())) {
        delete(folder.child(entry.getPath().getName()));
      }
    }
  }

  /** Moves each part that waits in {@link #NEXT} to its place, and returns their names. */
  @CanIgnoreReturnValue
  private static Set<String> moveUp(SparkPath folder) throws IOException {
    Set<String> moved = new HashSet<>();
    for (String name : List.of(METADATA, NETWORK, FILE)) {
      if (isWaiting(folder, name)) {
        delete(folder.child(name));
        rename(folder.child(NEXT).child(name), folder.child(name));
        moved.add(name);
      }
    }
    delete(folder.child(NEXT));
    return moved;
  }

  static <T extends Params> MLReader<T> reader(Class<T> type, BiConsumer<T, State> restore) {
    return new MLReader<>() {
      @Override
      public T load(String path) {
        SparkPath folder = SparkPath.of(path, sparkSession());
        try {
          String metadata = readMetadata(sparkSession(), folder);
          T stage = read(folder, metadata);
          if (!(stage instanceof Model)) {
            LoadedStages.remember(path, metadata, stage, sparkSession());
          }
          return stage;
        } catch (IOException e) {
          throw new KindlingException("cannot load a stage from " + path + ": " + e, e);
        }
      }

      /** Reads what the writer's {@code saveToLocal} wrote. */
      @Override
      public T loadFromLocal(String path) {
        try {
          return read(onDriver(path, sparkSession()), Files.readString(Path.of(path, METADATA)));
        } catch (IOException e) {
          throw new KindlingException("cannot load a stage from " + path + ": " + e, e);
        }
      }

      private T read(SparkPath folder, String metadata) throws IOException {
        T stage = withParameters(folder, metadata, type);
        restore.accept(stage, readState(folder, stage));
        return stage;
      }
    };
  }

  private static SparkPath onDriver(String path, SparkSession spark) {
    return SparkPath.of("file:" + Path.of(path).toAbsolutePath(), spark);
  }

  /** The network of a saved stage, or else of a model folder. */
  static Network networkAt(String path, SparkSession spark) {
    SparkPath folder = SparkPath.of(path, spark);
    try {
      if (!part(folder, FILE).opens()) {
        return Network.load(folder.locationText());
      }
      Network network = readState(folder, null).network();
      if (network == null) {
        throw new FormatException(path + " holds an estimator, and no network; give its model");
      }
      return network;
    } catch (IOException e) {
      throw new KindlingException("cannot load a network from " + path + ": " + e, e);
    }
  }

  /** As Spark's own reader does, which however takes a name such as "run[1]" for a pattern. */
  private static String readMetadata(SparkSession spark, SparkPath folder) throws IOException {
    return spark
        .read()
        .option(DataSource.GLOB_PATHS_KEY(), false)
        .text(part(folder, METADATA).path().toString())
        .first()
        .getString(0);
  }

  private static <T extends Params> T withParameters(SparkPath folder, String text, Class<T> type) {
    DefaultParamsReader.Metadata metadata = DefaultParamsReader$.MODULE$.parseMetadata(text, "");
    if (!metadata.className().equals(type.getName())) {
      throw new FormatException(
          folder + " holds a " + metadata.className() + ", not a " + type.getName());
    }
    try {
      T stage = type.getConstructor(String.class).newInstance(metadata.uid());
      if (stage instanceof NeuralParams fitting) {
        // For a stage that was saved before it had this param. Any other brings its own default.
        fitting.setDefault(fitting.sparseTables(), false);
      }
      metadata.getAndSetParams(stage, Option.empty());
      return stage;
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("every stage has a constructor that takes its uid", e);
    }
  }

  /** A model folder does not say which weights are frozen. */
  private static JsonArray frozen(@Nullable Network network) {
    JsonArray names = new JsonArray();
    if (network != null) {
      NetworkAccess.NETWORKS.plan(network).slots().stream()
          .filter(Plan.Slot::frozen)
          .forEach(slot -> names.add(slot.name()));
    }
    return names;
  }

  private static State readState(SparkPath folder, @Nullable Params stage) throws IOException {
    SparkPath file = part(folder, FILE);
    Fields json;
    try (Source source =
        file.location()
            .open()
            .orElseThrow(
                () ->
                    new FormatException(
                        file + " cannot be read; the stage's save may have been cut short"))) {
      json = Json.parse(source.stream().readNBytes(MOST_BYTES), file.toString());
    }
    long version = json.integer("formatVersion");
    if (version < 1 || version > FORMAT_VERSION) {
      throw json.error(
          "has format version "
              + version
              + ", and this Kindling reads up to version "
              + FORMAT_VERSION
              + "; upgrade Kindling");
    }
    Network network =
        json.flag("hasNetwork") ? Network.load(part(folder, NETWORK).locationText()) : null;
    if (version == 1 && stage instanceof NeuralParams fitting) {
      ParamDefaults.ofFormatOne(fitting, network);
    }
    if (version > 1 && network != null) {
      network.freeze(json.strings("frozen").toArray(String[]::new));
    }
    DataType labelType =
        !json.has("labelType")
            ? null
            : json.string("labelType").equals("boolean")
                ? DataTypes.BooleanType
                : DataTypes.StringType;
    return new State(network, Math.toIntExact(json.integer("outputs")), labelType);
  }

  /** Where a part of the stage is, even if its writer died while it moved the parts. */
  private static SparkPath part(SparkPath folder, String name) throws IOException {
    return (isWaiting(folder, name) ? folder.child(NEXT) : folder).child(name);
  }

  /** The next stage counts from when its last file is written until that file has moved too. */
  private static boolean isWaiting(SparkPath folder, String name) throws IOException {
    return exists(folder.child(NEXT).child(FILE)) && holdsFile(folder.child(NEXT).child(name));
  }

  private static boolean exists(SparkPath entry) throws IOException {
    return entry.files().exists(entry.path());
  }

  /**
   * Whether the entry is a file, or has one below it. Some object stores, such as SeaweedFS, list a
   * deleted folder as an empty one for a while.
   */
  private static boolean holdsFile(SparkPath entry) throws IOException {
    try {
      for (FileStatus child : entry.files().listStatus(entry.path())) {
        if (child.isFile() || holdsFile(entry.child(child.getPath().getName()))) {
          return true;
        }
      }
      return false;
    } catch (FileNotFoundException e) {
      return false;
    }
  }

  private static void rename(SparkPath from, SparkPath to) throws IOException {
    if (!exists(to)) {
      if (from.files().rename(from.path(), to.path())) {
        return;
      }
    } else if (!holdsFile(to)) {
      // A rename would put the source inside the empty folder.
      copyFiles(from, to);
      delete(from);
      return;
    }
    throw new IOException("the file system refused to rename " + from + " to " + to);
  }

  private static void copyFiles(SparkPath from, SparkPath to) throws IOException {
    for (FileStatus entry : from.files().listStatus(from.path())) {
      String name = entry.getPath().getName();
      if (entry.isFile()) {
        try (InputStream in = from.files().open(from.child(name).path());
            OutputStream out = to.files().create(to.child(name).path(), false)) {
          in.transferTo(out);
        }
      } else if (holdsFile(from.child(name))) {
        copyFiles(from.child(name), to.child(name));
      }
    }
  }

  private static void delete(SparkPath entry) throws IOException {
    if (exists(entry) && !entry.files().delete(entry.path(), true) && holdsFile(entry)) {
      throw new IOException("the file system refused to delete " + entry);
    }
  }
}
