package kindling.train.internal;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import kindling.DType;
import kindling.Device;
import kindling.backend.Strided;
import kindling.backend.cuda.Cuda;
import kindling.backend.cuda.Recording;
import kindling.backend.cuda.StepGraph;
import kindling.nn.internal.Plan;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorMemory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Computes the sums of batches whose rows are on a GPU. Once a few steps in a row have been alike,
 * it records one, and replays that as a CUDA graph: the host's work then shrinks to one call, and
 * the shards run at the same time. The bits are the same either way. For one thread.
 */
public final class StepReplay implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(StepReplay.class);

  /** The layers and losses of these packages do the same in each step. A user's own may not. */
  private static final Pattern OURS =
      Pattern.compile("kindling\\.(nn|onnx|pretrained)(\\.internal.*)?");

  /** The step that is recorded is the last of so many. The first ones also load kernels. */
  private static final int ALIKE = 3;

  /** A fit whose steps keep changing gains nothing. */
  private static final int MOST_RECORDINGS = 4;

  private final Device device;
  private final Lanes lanes;

  /** The row numbers of a step, at an address that a graph knows. */
  private final Tensor numbers;

  private final int tensorsPerSums;
  private int recordingsLeft;
  private @Nullable Object lastKind;
  private int alike;
  private @Nullable Object recordedKind;
  private @Nullable StepGraph graph;

  public StepReplay(ShardGradient gradient, Device device) {
    this.device = device;
    lanes = gradient.lanes();
    numbers = TensorMemory.allocate(device, DType.I64, lanes.batchSize()).keep();
    Objective objective = gradient.objective();
    tensorsPerSums = objective.plan().slots().size() + 1;
    // Rows of tables are uploaded, and they differ from step to step.
    boolean repeats =
        objective.plan().slots().stream().noneMatch(Plan.Slot::sparse)
            && !(lanes.shards() > 1 && WholeBatchLoss.concerns(objective.terms()))
            && objective.plan().allLayersMatch(StepReplay::isOurs)
            && objective.terms().list().stream().map(LossTerm::loss).allMatch(StepReplay::isOurs);
    recordingsLeft =
        repeats && Boolean.parseBoolean(System.getProperty("kindling.cuda.graphs", "false"))
            ? MOST_RECORDINGS
            : 0;
  }

  private static boolean isOurs(Object part) {
    Class<?> type = part.getClass();
    return OURS.matcher(type.getPackageName()).matches()
        && !type.isSynthetic()
        && !type.isAnonymousClass();
  }

  /**
   * The sums of one batch, which the caller releases.
   *
   * @param kind equal for two batches only if the pass does the same with the same tensors, given
   *     equally many row numbers
   * @param rows the row numbers of each shard
   * @param pass computes from those numbers on the device, and is not called for a replay
   */
  public List<Sums> sums(
      long batch,
      Object kind,
      List<long[]> rows,
      Meter meter,
      Function<List<Tensor>, List<Sums>> pass) {
    long start = System.nanoTime();
    upload(rows);
    long uploaded = System.nanoTime();
    meter.data += uploaded - start;
    Object sized = List.of(kind, rows.stream().map(shard -> shard.length).toList());
    if (graph != null && sized.equals(recordedKind)) {
      alike = 0;
      if (!graph.isFree()) {
        return pass.apply(indices(rows));
      }
      List<Sums> sums = grouped(graph.replay(lanes.layerSeed(batch)));
      meter.compute += System.nanoTime() - uploaded;
      return sums;
    }
    alike = sized.equals(lastKind) ? alike + 1 : 1;
    lastKind = sized;
    return alike < ALIKE || recordingsLeft == 0
        ? pass.apply(indices(rows))
        : record(sized, () -> pass.apply(indices(rows)));
  }

  private void upload(List<long[]> rows) {
    long[] all = new long[rows.stream().mapToInt(shard -> shard.length).sum()];
    int at = 0;
    for (long[] shard : rows) {
      System.arraycopy(shard, 0, all, at, shard.length);
      at += shard.length;
    }
    TensorMemory.upload(Tensor.wrap(all), TensorMemory.flatView(numbers, 0, all.length));
  }

  private List<Tensor> indices(List<long[]> rows) {
    List<Tensor> indices = new ArrayList<>();
    long at = 0;
    for (long[] shard : rows) {
      indices.add(TensorMemory.flatView(numbers, at, shard.length));
      at += shard.length;
    }
    return indices;
  }

  private List<Sums> record(Object kind, Supplier<List<Sums>> pass) {
    forget();
    int left = recordingsLeft;
    recordingsLeft = 0;
    try (Recording recording = Cuda.backend(device.index()).record()) {
      List<Sums> sums = pass.get();
      graph =
          recording.finish(
              sums.stream().flatMap(each -> each.tensors().stream()).map(TENSORS::data).toList());
      if (graph == null) {
        LOG.info(
            "The steps are not replayed as a CUDA graph: they read from the GPU, or need much of its memory");
      } else {
        recordedKind = kind;
        recordingsLeft = left - 1;
      }
      return sums;
    }
  }

  private List<Sums> grouped(List<Strided> results) {
    List<Sums> sums = new ArrayList<>();
    for (int first = 0; first < results.size(); first += tensorsPerSums) {
      sums.add(
          new Sums(
              results.subList(first, first + tensorsPerSums).stream()
                  .map(TENSORS::tensor)
                  .toList()));
    }
    return sums;
  }

  /** Frees the graph, and with it the tensors that it keeps on the card. */
  public void forget() {
    StepGraph old = graph;
    graph = null;
    if (old != null) {
      old.close();
    }
  }

  @Override
  public void close() {
    TensorMemory.release(numbers);
    forget();
  }
}
