package kindling.spark.ml;

import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import kindling.spark.ml.internal.LoadedStages;
import kindling.spark.ml.internal.TextParams;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.Params;

/**
 * Params through which the Python package speaks to a stage. A Spark Connect server builds a stage
 * anew for each request, from Params alone. A stage knows these by name, but does not list, copy or
 * save them.
 */
final class ClientParams {
  /** The key in the session's settings under which a fit reports its progress. */
  static final String REPORT_KEY = "reportKey";

  /** The folder that the client loaded the stage from. It has the network and the defaults. */
  static final String LOADED_FROM = "loadedFrom";

  /** Which of the saves to that folder it loaded. */
  static final String LOADED_SAVE = "loadedSave";

  /** Stands for {@code hiddenLayers=[]}, since a client cannot send an empty list. */
  static final String NO_HIDDEN_LAYERS = "noHiddenLayers";

  /** An option of a model's writer, which stands for {@code savePretrained}. */
  static final String FOR_TRANSFORMERS = "for_transformers";

  private ClientParams() {}

  static Optional<Param<Object>> named(Params stage, String name) {
    return List.of(REPORT_KEY, LOADED_FROM, LOADED_SAVE, NO_HIDDEN_LAYERS).contains(name)
        ? Optional.of(untyped(TextParams.of(stage, name, "set by the Python package")))
        : Optional.empty();
  }

  @SuppressWarnings("unchecked")
  private static Param<Object> untyped(Param<?> param) {
    return (Param<Object>) param;
  }

  /** Empty where it is not set. */
  static String get(Params stage, String name) {
    Param<Object> param = named(stage, name).orElseThrow();
    return stage.isSet(param) ? (String) stage.getOrDefault(param) : "";
  }

  /** The stage as its client has it: what was loaded, with the Params that are set now. */
  static <T extends Params> T restored(T stage, Class<T> type, Function<String, T> load) {
    String folder = get(stage, LOADED_FROM);
    if (folder.isEmpty()) {
      return stage;
    }
    T restored =
        type.cast(LoadedStages.find(folder, get(stage, LOADED_SAVE), load).copy(ParamMap.empty()));
    for (Param<?> param : stage.params()) {
      restored.clear(param);
      if (stage.isSet(param)) {
        restored.set(untyped(param), stage.getOrDefault(param));
      }
    }
    return restored;
  }
}
