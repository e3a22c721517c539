package kindling.spark.train.internal.protocol;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import kindling.tensor.Tensor;
import kindling.train.internal.Batches;
import org.junit.jupiter.api.Test;

class MessageCodecTest {
  private static final Payload SUMS =
      new Payload.Shared(
          List.of(Tensor.of(new float[] {1, 2, 3}).narrow(0, 1, 2), Tensor.of(new double[] {4})));

  /** No two fields of a message are equal, so that a swap shows. */
  private static final List<WorkerRequest> REQUESTS =
      List.of(
          new WorkerRequest.Ready(-1, null),
          new WorkerRequest.Ready(1, new PortAddress("hôte", 2)),
          new WorkerRequest.StandBy(2, true, 3),
          new WorkerRequest.PushPartial(1, 2, 3, 4, new WorkerTimes(5, 6, 7, 8, 9), SUMS),
          new WorkerRequest.ReportUnreachable(1, "refused"),
          new WorkerRequest.FetchWeights(1, 2, 3, 4),
          new WorkerRequest.WeightsReceived(1, 2),
          new WorkerRequest.AwaitTicket(1, 1L << 40),
          new WorkerRequest.PushGradients(1, 2, new WorkerTimes(3, 4, 5, 6, 7), SUMS),
          new WorkerRequest.PushMeasures(1, 2, 3, 4, new double[] {5, Double.NaN}),
          new WorkerRequest.FetchRows(1, -2, new long[] {3, 1L << 40}),
          new WorkerRequest.PushRows(1, 2, 3, true, List.of(4, -5), SUMS),
          new WorkerRequest.Heartbeat(1),
          new WorkerRequest.ReportError(1, new byte[] {-2, 3}),
          new WorkerRequest.Leave());

  private static final List<DriverReply> REPLIES =
      List.of(
          new DriverReply.Work(
              new WorkOrder(
                  new WorkOrder.Header(
                      2,
                      WorkOrder.Task.VALIDATION,
                      new Batches(
                          3,
                          17,
                          18,
                          List.of(0.25, 1 / 3.0),
                          true,
                          new Batches.Pace(0.5, Double.NaN)),
                      4,
                      5),
                  6,
                  7,
                  List.of(new Subtree(8, 9, 10), new Subtree(11, 12, 13)),
                  List.of(new Subtree(14, 15, 16)),
                  19,
                  new Roster(
                      List.of(new PortAddress("a", 20), new PortAddress("b", 21)),
                      List.of(new Subtree(22, 23, 24)))),
              SUMS),
          new DriverReply.WeightChunk(SUMS),
          new DriverReply.Rows(1, SUMS),
          new DriverReply.Granted(1),
          new DriverReply.Noted(),
          new DriverReply.AskAgain(),
          new DriverReply.Discard(),
          new DriverReply.Discarded(1),
          new DriverReply.Stop());

  @Test
  void everyRequestArrivesAsItWasSent() throws ReflectiveOperationException {
    assertArrive(WorkerRequest.class, MessageCodec.REQUESTS, REQUESTS);
  }

  @Test
  void everyReplyArrivesAsItWasSent() throws ReflectiveOperationException {
    assertArrive(DriverReply.class, MessageCodec.REPLIES, REPLIES);
  }

  private static <M> void assertArrive(Class<M> family, MessageCodec<M> codec, List<M> examples)
      throws ReflectiveOperationException {
    assertEquals(
        Arrays.stream(family.getDeclaredClasses())
            .filter(Class::isRecord)
            .collect(Collectors.toSet()),
        examples.stream().map(Object::getClass).collect(Collectors.toSet()),
        "each message needs an example");
    for (M sent : examples) {
      Frame frame = codec.encode(sent);
      ByteBuffer bytes = ByteBuffer.allocate(frame.size());
      frame.write(bytes);
      assertEquals(0, bytes.remaining());
      assertEquals(contents(sent), contents(codec.decode(Frame.read(bytes.flip()))));
      assertEquals(contents(sent), contents(codec.decode(Frame.ofArrays(frame.toArrays()))));
    }
  }

  private static String contents(Object message) throws ReflectiveOperationException {
    List<Object> fields = new ArrayList<>(List.of(message.getClass()));
    for (java.lang.reflect.RecordComponent field : message.getClass().getRecordComponents()) {
      Object value = field.getAccessor().invoke(message);
      fields.add(value instanceof Payload payload ? payload.tensors() : value);
    }
    return Arrays.deepToString(fields.toArray());
  }
}
