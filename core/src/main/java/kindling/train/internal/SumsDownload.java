package kindling.train.internal;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import kindling.Device;
import kindling.Layout;
import kindling.backend.cuda.Cuda;
import kindling.backend.cuda.HostBuckets;
import kindling.nn.internal.Plan;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;

/**
 * Brings the {@link Sums} of some subtrees from a GPU to the host. Each sum sets out as soon as the
 * backward pass has made it, so one wait at the end suffices. For one thread.
 */
public final class SumsDownload implements AutoCloseable {
  private final Objective objective;
  private final int parts;
  private final int tensors;
  private final HostBuckets buckets;

  /** The rows of the sums that were last sent. They come down one table at a time. */
  private List<Map<Integer, SparseRows>> rows = List.of();

  /** Computes the sums of one subtree, and shows each of them with its slot once it is complete. */
  public interface Computation {
    Sums run(int part, ObjIntConsumer<Tensor> finished);
  }

  public SumsDownload(Objective objective, int parts, Device gpu) {
    this.objective = objective;
    this.parts = parts;
    Plan plan = objective.plan();
    long[] bytes =
        LongStream.concat(
                plan.slots().stream()
                    .mapToLong(slot -> Layout.of(Sums.sizes(slot)).count() * plan.dtype().bytes()),
                LongStream.of((long) LossTotals.size(objective.terms().size()) * Double.BYTES))
            .toArray();
    tensors = bytes.length;
    buckets =
        Cuda.backend(gpu.index())
            .buckets(
                IntStream.range(0, parts * tensors)
                    .mapToLong(place -> bytes[place % tensors])
                    .toArray());
  }

  public int parts() {
    return parts;
  }

  /** Computes each part. The sums that it gives are on the card, and the caller releases them. */
  public List<Sums> sending(Computation computation) {
    List<Sums> all = new ArrayList<>();
    try {
      for (int part = 0; part < parts; part++) {
        int first = part * tensors;
        all.add(
            computation.run(part, (sum, slot) -> buckets.send(first + slot, TENSORS.data(sum))));
      }
      buckets.flush();
      rows = all.stream().map(Sums::rows).toList();
      return all;
    } catch (RuntimeException e) {
      buckets.discard();
      all.forEach(Sums::release);
      throw e;
    }
  }

  /** The sums that were last sent, on the host. The device must have been waited for. */
  public List<Sums> received() {
    List<Sums> all = new ArrayList<>();
    for (int part = 0; part < parts; part++) {
      Sums sums = Sums.allocate(objective.plan(), objective.terms().size());
      for (int slot = 0; slot < tensors; slot++) {
        buckets.receive(part * tensors + slot, TENSORS.data(sums.slot(slot)));
      }
      rows.get(part)
          .forEach((slot, own) -> sums.rows().put(slot, own.map(values -> values.to(Device.CPU))));
      all.add(sums);
    }
    return all;
  }

  @Override
  public void close() {
    buckets.close();
  }
}
