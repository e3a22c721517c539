package kindling.spark.train.internal.worker;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import kindling.Device;
import kindling.KindlingException;
import kindling.nn.internal.Plan;
import kindling.nn.internal.SparseTables;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.Payload;
import kindling.spark.train.internal.protocol.Subtree;
import kindling.spark.train.internal.protocol.WorkerRequest.FetchRows;
import kindling.spark.train.internal.protocol.WorkerRequest.PushRows;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;

/**
 * A worker's traffic in rows of sparse tables during one attempt. The tables stay on the driver: a
 * pass fetches the rows that it looks up, and sends back their gradients. No message has much more
 * than a chunk.
 */
final class RowExchange implements SparseTables.Source {
  private final DriverClient driver;
  private final Plan plan;
  private final long attempt;
  private final long chunkBytes;
  private final ExecutorState executor;

  RowExchange(DriverClient driver, Workload workload, long attempt, ExecutorState executor) {
    this.driver = driver;
    this.attempt = attempt;
    this.executor = executor;
    plan = workload.plan();
    chunkBytes = workload.config().chunkBytes();
  }

  /** The driver answers with as many of the rows as fit in a chunk. */
  @Override
  public Tensor rows(int table, long[] ids) {
    if (ids.length == 0) {
      return Tensor.on(Device.CPU, plan.dtype()).zeros(0, plan.slots().get(table).sizes()[1]);
    }
    List<Tensor> pieces = new ArrayList<>();
    long most = chunkBytes / Long.BYTES;
    for (int start = 0; start < ids.length; ) {
      long[] wanted =
          Arrays.copyOfRange(ids, start, (int) Math.min(ids.length, start + Math.max(1, most)));
      if (!(driver.ask(new FetchRows(attempt, table, wanted)) instanceof DriverReply.Rows reply)) {
        // The driver passes over the report of this error, as over all that comes of an ended
        // attempt.
        throw new KindlingException("the attempt has ended");
      }
      Tensor piece = reply.values().tensors().get(0).reshape(reply.count(), -1);
      executor.received.addAndGet(piece.nbytes());
      executor.sent.addAndGet((long) Long.BYTES * wanted.length);
      pieces.add(piece);
      start += reply.count();
      most = reply.count();
    }
    return pieces.size() == 1 ? pieces.get(0) : Tensor.cat(pieces);
  }

  /** Sends the rows of a subtree by table, and returns once the driver has them. */
  void send(Subtree part, Map<Integer, SparseRows> sums) {
    List<Integer> tables = new ArrayList<>();
    List<Tensor> tensors = new ArrayList<>();
    long room = chunkBytes;
    for (Map.Entry<Integer, SparseRows> each : sums.entrySet()) {
      Tensor ids = Tensor.wrap(each.getValue().ids());
      Tensor values = each.getValue().values().contiguous();
      long rowBytes = Long.BYTES + values.size(1) * values.dtype().bytes();
      for (long start = 0, count; start < ids.numel(); start += count) {
        if (room <= 0) {
          push(part, false, tables, tensors);
          room = chunkBytes;
        }
        count = Math.min(ids.numel() - start, Math.max(1, room / rowBytes));
        tables.add(each.getKey());
        tensors.add(ids.narrow(0, start, count));
        tensors.add(values.narrow(0, start, count));
        room -= count * rowBytes;
      }
    }
    push(part, true, tables, tensors);
  }

  private void push(Subtree part, boolean last, List<Integer> tables, List<Tensor> tensors) {
    Payload payload = new Payload.Shared(List.copyOf(tensors));
    executor.sent.addAndGet(payload.bytes());
    driver.ask(new PushRows(attempt, part.start(), part.end(), last, List.copyOf(tables), payload));
    tables.clear();
    tensors.clear();
  }
}
