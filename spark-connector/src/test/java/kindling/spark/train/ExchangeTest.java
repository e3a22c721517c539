package kindling.spark.train;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.relu;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import kindling.nn.Layer;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.nn.internal.Networks;
import kindling.nn.internal.Plan;
import kindling.spark.Sessions;
import kindling.tensor.Tensor;
import kindling.train.History;
import kindling.train.Timing;
import kindling.train.Trainer;
import kindling.train.internal.Lanes;
import kindling.train.internal.Meter;
import kindling.train.internal.ShardGradient;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What travels between workers and the driver, and when. */
@Timeout(120)
class ExchangeTest {
  private static final Map<String, String> SIMULATED =
      Map.of("spark.kindling.simulateExecutors", "true");

  private final Fits data = Fits.of(90);

  /** Several chunks. */
  private static Network wide() {
    return Network.of(1, linear(Fits.WIDTH, 300), relu(), linear(300, 600), relu(), linear(600, 3));
  }

  private static long bytes(Network network) {
    return network.parameters().values().stream().mapToLong(Tensor::nbytes).sum();
  }

  @Test
  void localWorkersHandOverTwoHalvesHoweverManyTheyAre() throws IOException {
    try (SparkSession spark = Sessions.of("local[5]")) {
      Trainer trainer = Fits.trainer().batchSize(15).shards(7);
      Network network = wide();
      History history = SparkTrainer.of(trainer).fit(network, data.frame(spark, 3));
      assertArrayEquals(data.local(trainer, wide()), Fits.weights(network));
      assertEquals(12, history.stepTimings().size());
      for (Timing step : history.stepTimings()) {
        assertEquals(2 * (bytes(network) + 2 * Double.BYTES), step.bytesSent());
        assertTrue(step.compute().toNanos() > 0 && step.data().toNanos() > 0);
      }
    }
  }

  @Test
  void weightsAreFetchedOnlyWhenTheyHaveChanged() throws IOException {
    try (SparkSession spark = Sessions.of("local[1]", SIMULATED)) {
      Trainer trainer = Fits.trainer().batchSize(15).accumulate(3);
      Network network = wide();
      Timing timing = SparkTrainer.of(trainer).fit(network, data.frame(spark, 3)).timing();
      assertArrayEquals(data.local(trainer, wide()), Fits.weights(network));
      assertEquals(4 * bytes(network), timing.weightBytes());
      assertEquals(12 * (bytes(network) + 2 * Double.BYTES), timing.gradientBytes());
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"true", "false"})
  void manyExecutorsShareABudgetOfOneChunk(String socket) throws IOException {
    Map<String, String> settings = new HashMap<>(SIMULATED);
    settings.put("spark.kindling.socket", socket);
    settings.put("spark.kindling.aggregatorBytes", "1");
    try (SparkSession spark = Sessions.of("local[6]", settings)) {
      data.assertSameBits(Fits.trainer().shards(13), wide(), data.frame(spark, 3));
    }
  }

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
    Network network = Network.of(1, linear(Fits.WIDTH, 4), probe, linear(4, 3));
    Plan plan = Networks.BRIDGE.plan(network);
    Chunks chunks = Chunks.ofTrained(plan, 15 * Float.BYTES);
    Order.Piece all = new Order.Piece(0, 0, 1);
    Order order = new Order(1, 0, 0, 0, 100, 1, List.of(all), List.of(all));
    Outbox outbox =
        new Outbox(
            order,
            chunks.count(),
            (message, answer, failure) -> events.add("chunk " + message.numbers[1]),
            new AtomicLong());
    Meter meter = new Meter();
    new ShardGradient(
            plan, Loss.crossEntropy(), new Lanes(90, 90, 1, 0, false), Map.of(), List.of())
        .sum(
            0,
            0,
            1,
            Networks.BRIDGE.values(network),
            shard -> data.named(),
            meter,
            new Handover(outbox, all, chunks, 4, meter));
    assertEquals(List.of("chunk 0", "backward", "chunk 1"), events.subList(0, 3));
  }

  @Test
  void anExecutorsSumDoesNotDependOnWhichWorkerEndsFirst() {
    float[] terms = {1e8f, 1, -1e8f, 3, 1e-3f};
    List<Order.Piece> parts =
        new ArrayList<>(IntStream.range(0, 5).mapToObj(i -> new Order.Piece(0, i, i + 1)).toList());
    Random random = new Random(1);
    for (int trial = 0; trial < 20; trial++) {
      Collections.shuffle(parts, random);
      List<Double> sent = new ArrayList<>();
      Outbox outbox =
          new Outbox(
              new Order(1, 0, 0, 0, 1, 1, List.of(new Order.Piece(0, 0, 5)), parts),
              1,
              (message, answer, failure) -> sent.add(message.tensors().get(0).item()),
              new AtomicLong());
      parts.forEach(
          part -> outbox.add(part, 0, List.of(Tensor.of(new float[] {terms[part.start()]}))));
      assertEquals(
          List.of((double) (((terms[0] + terms[1]) + (terms[2] + terms[3])) + terms[4])), sent);
    }
  }

  @Test
  void answersWithWeightsWaitForTheBudgetButNotForAnExecutorThatHasStopped() {
    Deliveries deliveries = new Deliveries(2);
    List<Long> answered = new ArrayList<>();
    for (long executor = 0; executor < 5; executor++) {
      long who = executor;
      deliveries.request(
          new Exchange.Request(
              who,
              1,
              false,
              Message.of(Message.Kind.PULL, 1, who, 0, 0),
              answer -> answered.add(who)),
          () -> Message.of(Message.Kind.DONE));
    }
    deliveries.answerDue(0);
    assertEquals(List.of(0L, 1L), answered);
    deliveries.received(1, 1);
    deliveries.answerDue(1);
    assertEquals(List.of(0L, 1L, 2L), answered);
    deliveries.answerDue(TimeUnit.MINUTES.toNanos(1));
    assertEquals(5, answered.size());
  }

  @Test
  void aWorkerThatCannotReachTheFitsPortGoesThroughSparks() throws Exception {
    try (SparkSession spark = Sessions.of("local[1]", SIMULATED)) {
      List<String> threads = new java.util.concurrent.CopyOnWriteArrayList<>();
      Consumer<Exchange.Request> echo =
          request -> {
            threads.add(Thread.currentThread().getName());
            request.answer(Message.Kind.DONE, request.worker());
          };
      try (Exchange exchange =
          SocketExchange.open(spark.sparkContext(), Settings.of(spark), echo)) {
        for (long worker = 0; worker < 2; worker++) {
          try (Exchange.Line line = exchange.address().connect(worker, 1, false)) {
            CompletableFuture<Message> answer = new CompletableFuture<>();
            line.ask(
                Message.of(Message.Kind.READY), answer::complete, answer::completeExceptionally);
            assertEquals(worker, answer.get(30, TimeUnit.SECONDS).numbers[0]);
          }
          ((SocketExchange) exchange).board.close();
        }
      }
      assertEquals(List.of(true, false), threads.stream().map("kindling-socket"::equals).toList());
    }
  }
}
