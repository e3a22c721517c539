package kindling.spark.ml.internal;

import java.lang.ref.SoftReference;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import kindling.FormatException;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.Params;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/**
 * The estimators and transformers that were loaded lately, for as long as memory allows. A Spark
 * Connect server keeps only models. Without this cache it would read a network again for each
 * request, and could not save a Pipeline over the folder that it came from.
 */
public final class LoadedStages {
  private record Key(String folder, String save) {}

  private static final Map<Key, SoftReference<Params>> STAGES = new ConcurrentHashMap<>();

  private LoadedStages() {}

  /**
   * Keeps a copy, and tells the session's client which save it is.
   *
   * @param metadata Spark's text for the stage, which has the time of its save
   */
  public static void remember(String folder, String metadata, Params stage, SparkSession spark) {
    String save = UUID.nameUUIDFromBytes(metadata.getBytes(StandardCharsets.UTF_8)).toString();
    STAGES.values().removeIf(entry -> entry.get() == null);
    STAGES.put(new Key(folder, save), new SoftReference<>(stage.copy(ParamMap.empty())));
    spark.conf().set("kindling.loaded." + stage.uid(), save);
  }

  /** Nobody may change the result. {@code load} must {@link #remember} what it reads. */
  public static Params find(String folder, String save, Function<String, ? extends Params> load) {
    Params stage = cached(folder, save);
    if (stage == null) {
      Params unused = load.apply(folder);
      stage = cached(folder, save);
    }
    if (stage == null) {
      throw new FormatException(
          folder + " no longer holds the stage that was loaded from it; load it again");
    }
    return stage;
  }

  private static @Nullable Params cached(String folder, String save) {
    SoftReference<Params> entry = STAGES.get(new Key(folder, save));
    return entry == null ? null : entry.get();
  }
}
