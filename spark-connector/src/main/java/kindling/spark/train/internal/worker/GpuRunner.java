package kindling.spark.train.internal.worker;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import kindling.Device;
import kindling.DeviceException;
import kindling.DeviceLostException;
import kindling.KindlingException;
import kindling.nn.NamedTensors;
import kindling.nn.internal.Plan;
import kindling.spark.tensor.internal.GpuTasks;
import kindling.spark.tensor.internal.TaskDevice;
import kindling.spark.train.internal.data.ShardReader;
import kindling.spark.train.internal.protocol.Subtree;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorMemory;
import kindling.train.internal.Batches;
import kindling.train.internal.Meter;
import kindling.train.internal.ShardGradient;
import kindling.train.internal.StepReplay;
import kindling.train.internal.Sums;
import kindling.train.internal.SumsDownload;
import org.jspecify.annotations.Nullable;

/**
 * Computes on a GPU. Each step uploads the weights once, into the same buffers, and its sums come
 * down in buckets while the backward pass runs. Frozen weights are uploaded only when they have
 * changed. Training shards stay on the card where they fit, and steps on those can be replayed as a
 * graph, in which the shards run together. All other batches are uploaded.
 */
final class GpuRunner implements DeviceRunner {
  private final List<Plan.Slot> slots;
  private final Supplier<Device> choice;
  private final double reserve;
  private final List<Tensor> weights = new ArrayList<>();

  /**
   * The shards that this worker computes. One that did not fit is empty, so that it is not tried in
   * every step.
   */
  private final Map<Integer, Optional<GpuShard>> shards = new HashMap<>();

  private @Nullable Device device;
  private @Nullable SumsDownload download;
  private @Nullable StepReplay replay;
  private boolean evicted;
  private long frozenVersion = WorkOrder.NO_VERSION;

  /** The attempt whose weights are on the card. Attempts are counted from one. */
  private long loadedAttempt;

  /** The device is chosen in the first step, whose errors go to the caller and are not retried. */
  GpuRunner(Plan plan, Supplier<Device> choice, double reserve) {
    slots = plan.slots();
    this.choice = choice;
    this.reserve = reserve;
  }

  @Override
  public List<Sums> sums(
      ShardGradient gradient,
      WorkOrder order,
      List<Tensor> host,
      BatchFeed feed,
      Meter meter,
      List<GradientChunker> chunkers) {
    Meter launches = new Meter();
    long start = System.nanoTime();
    List<Sums> all =
        onCard(order, host, gpu -> compute(gradient, order, host, feed, gpu, launches));
    meter.data += launches.data;
    meter.compute += System.nanoTime() - start - launches.data;
    // The card reports a fault only once the pass has ended, so nothing goes out before that.
    for (int part = 0; part < all.size(); part++) {
      List<Tensor> sums = all.get(part).tensors();
      long before = meter.exchange;
      for (int slot = 0; slot < sums.size(); slot++) {
        chunkers.get(part).accept(sums.get(slot), slot);
      }
      meter.compute += meter.exchange - before;
    }
    return all;
  }

  @Override
  public <T> T measure(WorkOrder order, List<Tensor> host, Function<List<Tensor>, T> pass) {
    return onCard(
        order,
        host,
        gpu -> {
          try {
            T measures = pass.apply(weights);
            gpu.synchronize();
            return measures;
          } catch (DeviceException e) {
            throw e;
          } catch (KindlingException fault) {
            throw located(
                fault,
                () -> {
                  T unused = pass.apply(host);
                });
          }
        });
  }

  private <T> T onCard(WorkOrder order, List<Tensor> host, Function<Device, T> work) {
    if (device == null) {
      device = choice.get();
      forgetFaults(device);
    }
    Device gpu = device;
    try {
      upload(order, host, gpu);
      return work.apply(gpu);
    } catch (RuntimeException e) {
      Optional<DeviceLostException> loss = GpuTasks.lossAfter(e, gpu);
      throw loss.isPresent() ? loss.get() : e;
    }
  }

  /** Clears a GPU fault that an earlier task on this thread has left pending. */
  private static void forgetFaults(Device gpu) {
    try {
      gpu.synchronize();
    } catch (KindlingException e) {
      // It belongs to work that has been given up. A broken card fails the next call too.
    }
  }

  private List<Sums> compute(
      ShardGradient gradient,
      WorkOrder order,
      List<Tensor> host,
      BatchFeed feed,
      Device gpu,
      Meter meter) {
    Map<Integer, ShardReader> readers = feed.readers;
    place(readers, gpu);
    Batches batches = order.header().batches();
    ShardGradient.Rows read =
        (batch, shard) -> batch(shard, batch, feed.before(batch, shard, !holds(shard, batch)));
    List<Subtree> parts = order.toCompute();
    SumsDownload way = download(gradient, parts.size(), gpu);
    Function<ShardGradient.Rows, List<Sums>> pass =
        rows ->
            way.sending(
                (part, finished) ->
                    gradient.sum(
                        batches,
                        parts.get(part).start(),
                        parts.get(part).end(),
                        weights,
                        rows,
                        meter,
                        finished));
    List<Integer> own =
        parts.stream().flatMap(part -> IntStream.range(part.start(), part.end()).boxed()).toList();
    List<GpuShard> held = own.stream().flatMap(shard -> resident(shard).stream()).toList();
    List<Sums> sums;
    if (own.isEmpty()
        || held.size() < own.size()
        || batches.count() > 1
        || gradient.localSteps() != null) {
      sums = pass.apply(read);
    } else {
      if (replay == null) {
        replay = new StepReplay(gradient, gpu);
      }
      List<long[]> numbers =
          IntStream.range(0, own.size())
              .mapToObj(
                  i -> held.get(i).numbers(order.step(), requireNonNull(readers.get(own.get(i)))))
              .toList();
      sums =
          replay.sums(
              order.step(),
              List.of(batches.factors(), parts, held, way),
              numbers,
              meter,
              indices ->
                  pass.apply(
                      (unused, shard) ->
                          held.get(own.indexOf(shard)).select(indices.get(own.indexOf(shard)))));
    }
    try {
      // Also reports a fault on which no sum depends, as the CPU would have.
      gpu.synchronize();
      return way.received();
    } catch (DeviceException e) {
      throw e;
    } catch (KindlingException fault) {
      throw located(
          fault,
          () ->
              parts.forEach(
                  part ->
                      gradient
                          .sum(batches, part.start(), part.end(), host, read, meter)
                          .release()));
    } finally {
      sums.forEach(Sums::release);
    }
  }

  private SumsDownload download(ShardGradient gradient, int parts, Device gpu) {
    if (download != null && download.parts() != parts) {
      forgetGraph();
      download.close();
      download = null;
    }
    if (download == null) {
      download = new SumsDownload(gradient.objective(), parts, gpu);
    }
    return download;
  }

  /** A graph keeps the rows that it reads on the card, and writes to the download's memory. */
  private void forgetGraph() {
    if (replay != null) {
      replay.forget();
    }
  }

  /**
   * The card reports a bad label or index after the pass has ended, too late to name its layer and
   * column. The same pass on the host stops at that place, and serves only for its message.
   */
  private static KindlingException located(KindlingException fault, Runnable passOnHost) {
    try {
      passOnHost.run();
      return fault;
    } catch (KindlingException e) {
      return e.getClass() == fault.getClass() ? e : fault;
    }
  }

  private void upload(WorkOrder order, List<Tensor> host, Device gpu) {
    if (loadedAttempt == order.attempt()) {
      return;
    }
    for (int slot = 0; slot < host.size(); slot++) {
      Tensor value = host.get(slot);
      if (slot == weights.size()) {
        weights.add(TensorMemory.allocate(gpu, value.dtype(), value.shape()));
      }
      if (!slots.get(slot).frozen() || frozenVersion != order.header().frozenVersion()) {
        TensorMemory.upload(value, weights.get(slot));
      }
    }
    frozenVersion = order.header().frozenVersion();
    loadedAttempt = order.attempt();
  }

  /** Frees the shards that went to other workers, and makes room for the new ones. */
  private void place(Map<Integer, ShardReader> readers, Device gpu) {
    shards.forEach(
        (shard, resident) -> {
          if (!readers.containsKey(shard)) {
            forgetGraph();
            resident.ifPresent(GpuShard::release);
          }
        });
    shards.keySet().retainAll(readers.keySet());
    if (!evicted) {
      readers.forEach(
          (shard, reader) ->
              shards.computeIfAbsent(shard, unused -> GpuShard.ifRoom(reader, gpu, reserve)));
    }
  }

  private NamedTensors batch(int shard, long step, ShardReader reader) {
    return resident(shard)
        .map(rows -> rows.batch(step, reader))
        .orElseGet(() -> reader.batch(step));
  }

  private Optional<GpuShard> resident(int shard) {
    return shards.getOrDefault(shard, Optional.empty());
  }

  @Override
  public boolean holds(int shard, long step) {
    return resident(shard).filter(rows -> rows.holds(step)).isPresent();
  }

  @Override
  public boolean evictRows() {
    boolean any = shards.values().stream().anyMatch(Optional::isPresent);
    forgetGraph();
    releaseRows();
    evicted = true;
    return any;
  }

  private void releaseRows() {
    shards.values().forEach(resident -> resident.ifPresent(GpuShard::release));
    shards.clear();
  }

  /** On a lost GPU each call to the driver throws, and the other parts are closed all the same. */
  @Override
  public void close() {
    releaseRows();
    weights.forEach(TensorMemory::release);
    if (device == null) {
      return;
    }
    Device gpu = device;
    // Other executors and programs may be waiting for the card's memory.
    try (Cleanup ignored = () -> TaskDevice.returnCachedMemory(gpu);
        SumsDownload alsoIgnored = download) {
      if (replay != null) {
        replay.close();
      }
    }
  }

  private interface Cleanup extends AutoCloseable {
    @Override
    void close();
  }
}
