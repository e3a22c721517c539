package kindling.train;

import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.WeakHashMap;
import kindling.DType;
import kindling.KindlingException;
import kindling.backend.Scope;
import kindling.io.internal.Location;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Plan;
import kindling.nn.internal.losses.Distance;
import kindling.optim.Optimizer;
import kindling.optim.OptimizerState;
import kindling.tensor.Tensor;
import kindling.train.internal.CheckpointMismatch;
import kindling.train.internal.GradientSource;
import kindling.train.internal.LossTerm;
import kindling.train.internal.WholeBatchLoss;
import org.jspecify.annotations.Nullable;

/**
 * A fit's folder of checkpoints. It resumes only what the same fit wrote: otherwise a search over
 * settings that shares a folder would get its first model back every time.
 */
final class Checkpoints {
  /**
   * For each network that a fit has trained, the hashes of its weights before and after. A retry
   * with the same network object, which the failed fit has changed, then counts as having the same
   * initial weights and may resume.
   */
  private static final Map<Network, Trained> TRAINED =
      Collections.synchronizedMap(new WeakHashMap<>());

  /**
   * A checkpoint of an in-batch loss that lacks this setting took its negatives from each shard.
   */
  private static final String NEGATIVES = "negatives";

  private record Trained(String from, String to) {}

  private final String first;
  private final Location folder;
  private final Options options;
  private final Plan plan;
  private final Map<String, String> settings = new LinkedHashMap<>();
  private final Map<String, String> data = new LinkedHashMap<>();
  private int shards;
  private long savedSteps;

  /** The keys and texts are part of the file's format. */
  Checkpoints(String folder, Options options, Network network) {
    this.folder = Location.of(folder);
    this.options = options;
    plan = NetworkAccess.NETWORKS.plan(network);
    plan.layers().forEach((path, layer) -> settings.put("layer \"" + path + "\"", layer));
    plan.slots()
        .forEach(
            slot ->
                settings.put(
                    '"' + slot.name() + '"', slot.shape() + (slot.frozen() ? " frozen" : "")));
    settings.put("dtype", plan.dtype().name());
    first = options.warmStart == null ? firstWeights(network) : options.warmStart.toString();
    settings.put("the first weights", first);
    settings.put("metrics", options.metrics.stream().map(Metric::name).toList().toString());
    List<LossTerm> heads = options.terms.heads();
    if (heads.isEmpty()) {
      settings.put("loss", describe(options.terms.list().get(0).loss()));
    } else {
      settings.put("heads", heads.stream().map(LossTerm::head).toList().toString());
      heads.forEach(head -> settings.put(head.toString(), head.describe(describe(head.loss()))));
    }
    if (WholeBatchLoss.concerns(options.terms)) {
      settings.put(NEGATIVES, "batch");
    }
    settings.put("optimizer", describe(options.optimizer));
    settings.put("schedule", describe(options.schedule));
    settings.put("batchSize", Integer.toString(options.batchSize));
    settings.put("accumulate", Integer.toString(options.accumulate));
    settings.put("shuffle", Boolean.toString(options.shuffle));
    settings.put("seed", Long.toString(options.seed));
    settings.put("clipNorm", Double.toString(options.clipNorm.orElse(Double.POSITIVE_INFINITY)));
    settings.put("clipValue", Double.toString(options.clipValue));
    settings.put(
        "validateEvery",
        options.validateEvery.isEmpty()
            ? "epoch"
            : Long.toString(options.validateEvery.getAsLong()));
    settings.put("earlyStopping", Objects.toString(options.earlyStopping, "none"));
    if (options.localSteps > 1) {
      settings.put("localSteps", Integer.toString(options.localSteps));
      settings.put("outerOptimizer", describe(options.outerOptimizer));
    }
    if (options.precision != DType.F32) {
      settings.put("precision", options.precision.name());
    }
    options.movingAverage.ifPresent(decay -> settings.put("movingAverage", Double.toString(decay)));
  }

  private static String firstWeights(Network network) {
    String now = Checkpoint.hash(NetworkAccess.NETWORKS.values(network));
    Trained trained = TRAINED.get(network);
    return trained != null && trained.to().equals(now) ? trained.from() : now;
  }

  /** Call it when the fit is over, and the network has its own tensors again. */
  void leave(Network network) {
    TRAINED.put(
        network, new Trained(first, Checkpoint.hash(NetworkAccess.NETWORKS.values(network))));
  }

  /**
   * The text that a checkpoint stores for a setting. A user's own class is just "custom", because
   * its {@code toString} may differ from run to run.
   */
  private static String describe(@Nullable Object setting) {
    if (setting == null) {
      return "none";
    }
    Class<?> type = setting.getClass();
    String home = type.getPackageName();
    boolean ours =
        setting instanceof Loss
            ? home.equals(Loss.class.getPackageName())
                || home.equals(Distance.class.getPackageName())
            : home.equals(Optimizer.class.getPackageName());
    return ours && !type.isSynthetic() ? setting.toString() : "custom";
  }

  @Nullable Checkpoint latest() {
    return Checkpoint.read(
        folder,
        saved -> {
          if (!saved.containsKey(NEGATIVES)) {
            settings.remove(NEGATIVES);
          }
          requireSame("another network, or other settings", saved, settings);
        });
  }

  /** Call it after {@link #latest}, since a fit goes on with the negatives that it began with. */
  boolean hasNegativesOfBatch() {
    return settings.containsKey(NEGATIVES);
  }

  /** Completes the check of a checkpoint that is resumed, now that the rows are known. */
  void begin(
      int shards,
      @Nullable GradientSource source,
      @Nullable Checkpoint resumed,
      Timeline timeline) {
    this.shards = shards;
    if (source != null) {
      source.fingerprint().describe("", data);
      if (source.validates()) {
        source.validationFingerprint().describe("validation ", data);
      }
    }
    if (resumed != null) {
      boolean sameSize =
          Objects.equals(resumed.data().get("rows"), data.get("rows"))
              && resumed.data().keySet().equals(data.keySet());
      requireSame(
          sameSize
              ? "other data, or the same rows in another order, which a sort by a unique key prevents"
              : "other data",
          resumed.data(),
          data);
      requireSame(
          "other settings",
          Map.of("shards", Integer.toString(resumed.shards())),
          Map.of("shards", Integer.toString(shards)));
      savedSteps = resumed.fitRecord().steps;
      if (savedSteps > timeline.lastStep()) {
        throw refusal(
            "is at step " + savedSteps + ", and this fit ends at step " + timeline.lastStep());
      }
    }
    if (savedSteps < timeline.lastStep()) {
      // A new checkpoint is written before the old one is removed, so two may exist at once.
      int copies = resumed == null && timeline.lastStep() > options.checkpointSteps ? 2 : 1;
      Checkpoint.requireRoom(folder, copies * tensorBytes());
    }
  }

  /** The size of a checkpoint's tensors. */
  private long tensorBytes() {
    Map<String, Integer> moments = moments();
    int versions =
        1 + (options.earlyStopping == null ? 0 : 1) + (options.movingAverage.isEmpty() ? 0 : 1);
    long elements = 0;
    for (Plan.Slot slot : plan.slots()) {
      elements +=
          Arrays.stream(slot.sizes()).reduce(1, Math::multiplyExact)
              * (versions + moments.getOrDefault(slot.name(), 0));
    }
    return elements * plan.dtype().bytes();
  }

  /**
   * How many tensors of each parameter's size the optimizer keeps. An optimizer creates them in its
   * first step, so this runs one step on dummy parameters of one element.
   */
  private Map<String, Integer> moments() {
    try (Scope ignored = Scope.open()) {
      Map<String, Tensor> standIns = new LinkedHashMap<>();
      Set<String> frozen = new HashSet<>();
      for (Plan.Slot slot : plan.slots()) {
        if (!slot.statistic() && slot.frozen()) {
          frozen.add(slot.name());
        } else if (!slot.statistic()) {
          standIns.put(slot.name(), Tensor.ones(1));
        }
      }
      OptimizerState state = options.optimizer.start(standIns, frozen);
      state.step(standIns);
      Map<String, Integer> counts = new HashMap<>();
      // A step count has no axis, and so adds nothing.
      state
          .tensors()
          .forEach(
              (key, kept) ->
                  counts.merge(key.substring(0, key.lastIndexOf('/')), kept.dim(), Integer::sum));
      return counts;
    }
  }

  private void requireSame(String what, Map<String, String> there, Map<String, String> here) {
    if (!there.equals(here)) {
      throw refusal("is from " + what + " (" + Checkpoint.differences(there, here) + ")");
    }
  }

  private KindlingException refusal(String finding) {
    return new CheckpointMismatch("the checkpoint in " + folder + " " + finding);
  }

  void save(FitRecord fitRecord, Weights weights) {
    if (fitRecord.steps != savedSteps) {
      weights.requireFinite(fitRecord.steps);
      new Checkpoint(settings, data, shards, fitRecord, weights.tensors(folder.toString()))
          .write(folder);
      savedSteps = fitRecord.steps;
    }
  }
}
