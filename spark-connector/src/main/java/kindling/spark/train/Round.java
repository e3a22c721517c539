package kindling.spark.train;

import static kindling.tensor.internal.Bridge.TENSORS;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import kindling.backend.Binary;
import kindling.backend.Strided;
import kindling.spark.train.Exchange.Request;
import kindling.tensor.Tensor;
import kindling.train.internal.Meter;
import kindling.train.internal.Sums;
import kindling.train.internal.TreeSum;
import org.jspecify.annotations.Nullable;

/**
 * One attempt at a step, on the driver. It adds chunks strictly in ticket order and grants only a
 * fixed number of tickets ahead, so its memory is the same for any number of workers.
 */
final class Round extends Attempt {
  private final Deal deal;
  private final Chunks chunks;
  private final Sums total;
  private final long window;
  private final boolean inHalves;
  private final long began = System.nanoTime();
  private final Map<Long, Request> early = new HashMap<>();
  private Effort effort = Effort.NONE;
  private @Nullable TreeSum<List<Tensor>> tree;
  private long next;

  /** The left half of the current chunk, where the driver adds the halves. */
  private @Nullable Request half;

  /**
   * The sums are written to {@code total}.
   *
   * @param shared whether the workers are in this JVM. The last addition is then left to the
   *     driver, which has all cores for it, and saves a copy.
   */
  Round(Heading heading, Deal deal, Chunks chunks, long budgetBytes, Sums total, boolean shared) {
    super(heading);
    this.deal = deal;
    this.chunks = chunks;
    this.total = total;
    window = Math.max(1, budgetBytes / chunks.bytes);
    int middle = Integer.highestOneBit(deal.shards() - 1);
    inHalves = shared && middle > 0 && deal.workers()[middle - 1] != deal.workers()[middle];
    Map<Long, List<Order.Piece>> ofExecutors = new HashMap<>();
    for (int start = 0, end; start < deal.shards(); start = end) {
      end = subtreeEnd(deal.executors(), start, inHalves && start == 0 ? middle : deal.shards());
      List<Order.Piece> own =
          ofExecutors.computeIfAbsent(deal.executors()[start], unused -> new ArrayList<>());
      for (int from = start, to; from < end; from = to) {
        to = subtreeEnd(deal.workers(), from, end);
        shares
            .computeIfAbsent(deal.workers()[from], unused -> new Share(own, new ArrayList<>()))
            .parts()
            .add(new Order.Piece(own.size(), from, to));
      }
      Order.Piece piece = new Order.Piece(pieces.size(), start, end);
      pieces.add(piece);
      own.add(piece);
    }
  }

  /** Of the largest subtree from {@code start} on that has one owner, and ends by {@code most}. */
  private static int subtreeEnd(long[] owners, int start, int most) {
    int limit = start;
    while (limit < most && owners[limit] == owners[start]) {
      limit++;
    }
    return TreeSum.subtreeEnd(start, limit, owners.length);
  }

  @Override
  Message.Kind kind() {
    return Message.Kind.ORDER;
  }

  @Override
  long granted() {
    return next + window;
  }

  @Override
  boolean needs(long worker) {
    return Arrays.stream(deal.workers()).anyMatch(dealt -> dealt == worker);
  }

  @Override
  boolean isComplete() {
    return next == (long) chunks.count() * pieces.size();
  }

  @Override
  List<Long> awaited() {
    Order.Piece piece = pieces.get((int) (next % pieces.size()));
    return Arrays.stream(deal.workers(), piece.start(), piece.end()).distinct().boxed().toList();
  }

  @Override
  void push(long ticket, Request request) {
    effort = effort.plus(Effort.in(request.message()));
    early.put(ticket, request);
    for (Request due = early.remove(next); due != null; due = early.remove(next)) {
      int chunk = (int) (next / pieces.size());
      Order.Piece piece = pieces.get((int) (next % pieces.size()));
      Request granted = waiting.remove(next++ + window);
      if (inHalves) {
        addHalf(chunk, due);
      } else {
        add(chunk, piece, due.message());
        due.answer(Message.Kind.DONE, granted());
      }
      if (granted != null) {
        granted.answer(Message.Kind.DONE, granted());
      }
    }
  }

  private void addHalf(int chunk, Request arrived) {
    Request left = half;
    if (left == null) {
      half = arrived;
      return;
    }
    List<Tensor> places = chunks.views(chunk, total.tensors());
    List<Tensor> first = left.message().tensors();
    List<Tensor> second = arrived.message().tensors();
    for (int i = 0; i < places.size(); i++) {
      Strided place = TENSORS.data(places.get(i));
      place
          .backend()
          .map(Binary.ADD, TENSORS.data(first.get(i)), TENSORS.data(second.get(i)), place);
    }
    half = null;
    left.answer(Message.Kind.DONE, granted());
    arrived.answer(Message.Kind.DONE, granted());
  }

  private void add(int chunk, Order.Piece piece, Message arrived) {
    if (tree == null || piece.index() == 0) {
      tree =
          new TreeSum<>(
              deal.shards(), Round::addInto, part -> part.stream().map(Tensor::copy).toList());
      // Everything else is added into the leftmost piece, so that one lives in the total.
      List<Tensor> place = chunks.views(chunk, total.tensors());
      arrived.copyTo(place);
      tree.addOwned(piece.start(), piece.end(), place);
    } else if (arrived.sharesTensors()) {
      tree.add(piece.start(), piece.end(), arrived.tensors());
    } else {
      tree.addOwned(piece.start(), piece.end(), arrived.tensors());
    }
  }

  private static List<Tensor> addInto(List<Tensor> left, List<Tensor> right) {
    new Sums(left).absorb(new Sums(right));
    return left;
  }

  /** Call it when the last chunk is in. */
  void report(Meter meter) {
    effort.report(meter, age());
  }

  long age() {
    return System.nanoTime() - began;
  }

  @Override
  void abandon(Message.Kind answer) {
    super.abandon(answer);
    early.values().forEach(request -> request.answer(answer));
    early.clear();
    if (half != null) {
      half.answer(answer);
      half = null;
    }
  }
}
