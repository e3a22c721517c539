package kindling.spark.train.internal.worker;

import static kindling.nn.Layers.linear;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import kindling.nn.Layer;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Plan;
import kindling.spark.train.internal.protocol.ChunkLayout;
import kindling.spark.train.internal.protocol.Subtree;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest;
import kindling.spark.train.internal.protocol.WorkerTimes;
import kindling.tensor.Tensor;
import kindling.train.internal.Batches;
import kindling.train.internal.Lanes;
import kindling.train.internal.LossTerms;
import kindling.train.internal.Meter;
import kindling.train.internal.Objective;
import kindling.train.internal.ShardGradient;
import org.junit.jupiter.api.Test;

class GradientReducerTest {
  private static final WorkOrder.Header FIRST =
      new WorkOrder.Header(
          1,
          WorkOrder.Task.STEP,
          new Batches(0, 1, 1, List.of(1.0), false, Batches.Pace.STEADY),
          0,
          0);

  @Test
  void theLastLayersGradientIsSentBeforeTheFirstOnesIsComputed() {
    List<String> events = new ArrayList<>();
    Layer probe =
        (pass, x) -> {
          Tensor same = x.mul(1);
          same.registerHook(
              gradient -> {
                events.add("backward");
                return gradient;
              });
          return same;
        };
    Network network = Network.of(1, linear(37, 4), probe, linear(4, 3));
    Plan plan = NetworkAccess.NETWORKS.plan(network);
    ChunkLayout chunks = ChunkLayout.ofTrained(plan, 15 * Float.BYTES);
    Subtree all = new Subtree(0, 0, 1);
    WorkOrder order =
        new WorkOrder(FIRST, 100, 1, List.of(all), List.of(all), WorkOrder.STAR, null);
    GradientReducer reducer =
        new GradientReducer(
            order,
            chunks.count(),
            (message, answer, failure) ->
                events.add("chunk " + ((WorkerRequest.PushGradients) message).ticket()),
            null,
            new AtomicLong());
    Meter meter = new Meter();
    new ShardGradient(
            new Objective(plan, LossTerms.of(Loss.crossEntropy()), Map.of()),
            new Lanes(90, 90, 1, 0, false),
            Map.of(),
            null)
        .sum(
            FIRST.batches(),
            0,
            1,
            NetworkAccess.NETWORKS.values(network),
            (batch, shard) ->
                NamedTensors.of("features", Tensor.ones(90, 37), "label", Tensor.zeros(90)),
            meter,
            new GradientChunker(reducer, all, chunks, 4, meter));
    assertEquals(List.of("chunk 0", "backward", "chunk 1"), events.subList(0, 3));
  }

  @Test
  void anExecutorsSumDoesNotDependOnWhichWorkerEndsFirst() {
    float[] terms = {1e8f, 1, -1e8f, 3, 1e-3f};
    List<Subtree> parts =
        new ArrayList<>(IntStream.range(0, 5).mapToObj(i -> new Subtree(0, i, i + 1)).toList());
    Random random = new Random(1);
    for (int trial = 0; trial < 20; trial++) {
      Collections.shuffle(parts, random);
      List<Double> sent = new ArrayList<>();
      GradientReducer reducer =
          new GradientReducer(
              new WorkOrder(
                  FIRST, 1, 1, List.of(new Subtree(0, 0, 5)), parts, WorkOrder.STAR, null),
              1,
              (message, answer, failure) ->
                  sent.add(((WorkerRequest.PushGradients) message).sums().tensors().get(0).item()),
              null,
              new AtomicLong());
      parts.forEach(
          part ->
              reducer.add(
                  part,
                  0,
                  List.of(Tensor.of(new float[] {terms[part.start()]})),
                  WorkerTimes.NONE));
      assertEquals(
          List.of((double) (((terms[0] + terms[1]) + (terms[2] + terms[3])) + terms[4])), sent);
    }
  }
}
