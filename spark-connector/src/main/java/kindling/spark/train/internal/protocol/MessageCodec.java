package kindling.spark.train.internal.protocol;

import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import kindling.spark.train.internal.protocol.DriverReply.AskAgain;
import kindling.spark.train.internal.protocol.DriverReply.Discard;
import kindling.spark.train.internal.protocol.DriverReply.Granted;
import kindling.spark.train.internal.protocol.DriverReply.Noted;
import kindling.spark.train.internal.protocol.DriverReply.Stop;
import kindling.spark.train.internal.protocol.DriverReply.WeightChunk;
import kindling.spark.train.internal.protocol.DriverReply.Work;
import kindling.spark.train.internal.protocol.WorkerRequest.AwaitTicket;
import kindling.spark.train.internal.protocol.WorkerRequest.FetchRows;
import kindling.spark.train.internal.protocol.WorkerRequest.FetchWeights;
import kindling.spark.train.internal.protocol.WorkerRequest.Heartbeat;
import kindling.spark.train.internal.protocol.WorkerRequest.Leave;
import kindling.spark.train.internal.protocol.WorkerRequest.PushGradients;
import kindling.spark.train.internal.protocol.WorkerRequest.PushMeasures;
import kindling.spark.train.internal.protocol.WorkerRequest.PushRows;
import kindling.spark.train.internal.protocol.WorkerRequest.Ready;
import kindling.spark.train.internal.protocol.WorkerRequest.ReportError;
import kindling.spark.train.internal.protocol.WorkerRequest.WeightsReceived;
import kindling.tensor.Tensor;

/**
 * Turns messages of type {@code M} into frames and back. A message's tag is its place in its table.
 */
public final class MessageCodec<M> {
  private static final List<WorkOrder.Task> TASKS = List.of(WorkOrder.Task.values());

  public static final MessageCodec<WorkerRequest> REQUESTS =
      new MessageCodec<>(
          List.of(
              new Form<>(
                  Ready.class, (m, out) -> out.number(m.executor()), in -> new Ready(in.number())),
              new Form<>(
                  FetchWeights.class,
                  (m, out) ->
                      out.number(m.attempt())
                          .number(m.executor())
                          .number(m.received())
                          .number(m.chunk()),
                  in -> new FetchWeights(in.number(), in.number(), in.integer(), in.integer())),
              new Form<>(
                  WeightsReceived.class,
                  (m, out) -> out.number(m.executor()).number(m.received()),
                  in -> new WeightsReceived(in.number(), in.integer())),
              new Form<>(
                  AwaitTicket.class,
                  (m, out) -> out.number(m.attempt()).number(m.ticket()),
                  in -> new AwaitTicket(in.number(), in.number())),
              new Form<>(
                  PushGradients.class,
                  (m, out) ->
                      write(m.times(), out.number(m.attempt()).number(m.ticket()))
                          .payload(m.sums()),
                  in -> new PushGradients(in.number(), in.number(), readTimes(in), in.payload())),
              new Form<>(
                  PushMeasures.class,
                  (m, out) ->
                      out.number(m.attempt())
                          .number(m.ticket())
                          .number(m.offset())
                          .number(m.length())
                          .payload(Tensor.of(m.values())),
                  in ->
                      new PushMeasures(
                          in.number(),
                          in.number(),
                          in.integer(),
                          in.integer(),
                          in.payloadAsDoubles())),
              new Form<>(
                  FetchRows.class,
                  (m, out) ->
                      out.number(m.attempt()).number(m.table()).payload(Tensor.wrap(m.ids())),
                  in ->
                      new FetchRows(
                          in.number(), in.integer(), in.payload().tensors().get(0).toLongArray())),
              new Form<>(
                  PushRows.class,
                  (m, out) ->
                      out.number(m.attempt())
                          .number(m.start())
                          .number(m.end())
                          .flag(m.last())
                          .integers(m.tables())
                          .payload(m.rows()),
                  in ->
                      new PushRows(
                          in.number(),
                          in.integer(),
                          in.integer(),
                          in.flag(),
                          in.integers(),
                          in.payload())),
              new Form<>(
                  Heartbeat.class,
                  (m, out) -> out.number(m.attempt()),
                  in -> new Heartbeat(in.number())),
              new Form<>(
                  ReportError.class,
                  (m, out) -> out.number(m.attempt()).payload(Tensor.of(m.error())),
                  in -> new ReportError(in.number(), in.payloadAsBytes())),
              new Form<>(Leave.class, (m, out) -> {}, in -> new Leave())));

  public static final MessageCodec<DriverReply> REPLIES =
      new MessageCodec<>(
          List.of(
              new Form<>(
                  Work.class,
                  (m, out) -> write(m.order(), out).payload(m.weights()),
                  in -> new Work(readOrder(in), in.payload())),
              new Form<>(
                  WeightChunk.class,
                  (m, out) -> out.payload(m.values()),
                  in -> new WeightChunk(in.payload())),
              new Form<>(
                  DriverReply.Rows.class,
                  (m, out) -> out.number(m.count()).payload(m.values()),
                  in -> new DriverReply.Rows(in.integer(), in.payload())),
              new Form<>(
                  Granted.class,
                  (m, out) -> out.number(m.ticketLimit()),
                  in -> new Granted(in.number())),
              new Form<>(Noted.class, (m, out) -> {}, in -> new Noted()),
              new Form<>(AskAgain.class, (m, out) -> {}, in -> new AskAgain()),
              new Form<>(Discard.class, (m, out) -> {}, in -> new Discard()),
              new Form<>(Stop.class, (m, out) -> {}, in -> new Stop())));

  /** How one type of message is written and read. */
  private record Form<T>(
      Class<T> type, BiConsumer<T, FieldWriter> writer, Function<FieldReader, T> reader) {
    Frame encode(Object message, int tag) {
      FieldWriter out = new FieldWriter();
      writer.accept(type.cast(message), out);
      return out.toFrame(tag);
    }
  }

  private final List<Form<? extends M>> forms;

  private MessageCodec(List<Form<? extends M>> forms) {
    this.forms = forms;
  }

  public Frame encode(M message) {
    for (int tag = 0; tag < forms.size(); tag++) {
      if (forms.get(tag).type().isInstance(message)) {
        return forms.get(tag).encode(message, tag);
      }
    }
    throw new AssertionError("MessageCodec has no line for " + message.getClass());
  }

  public M decode(Frame frame) {
    return forms.get(frame.tag()).reader().apply(new FieldReader(frame));
  }

  private static FieldWriter write(WorkerTimes times, FieldWriter out) {
    return out.number(times.workers())
        .number(times.data())
        .number(times.compute())
        .number(times.exchange())
        .number(times.longest());
  }

  private static WorkerTimes readTimes(FieldReader in) {
    return new WorkerTimes(in.number(), in.number(), in.number(), in.number(), in.number());
  }

  private static FieldWriter write(WorkOrder order, FieldWriter out) {
    WorkOrder.Header header = order.header();
    return out.number(header.attempt())
        .number(TASKS.indexOf(header.task()))
        .number(header.step())
        .number(header.version())
        .number(header.frozenVersion())
        .reals(header.factors())
        .number(order.ticketLimit())
        .number(order.subtreeCount())
        .subtrees(order.toSend())
        .subtrees(order.toCompute());
  }

  private static WorkOrder readOrder(FieldReader in) {
    WorkOrder.Header header =
        new WorkOrder.Header(
            in.number(),
            TASKS.get(in.integer()),
            in.number(),
            in.number(),
            in.number(),
            in.reals());
    return new WorkOrder(header, in.number(), in.integer(), in.subtrees(), in.subtrees());
  }
}
