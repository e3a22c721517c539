package kindling.spark.train.internal.protocol;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Stream;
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
import kindling.train.internal.Batches;

/**
 * Turns messages of type {@code M} into frames and back. A message's tag is its place in its table.
 */
public final class MessageCodec<M> {
  private static final List<WorkOrder.Task> TASKS = List.of(WorkOrder.Task.values());

  public static final MessageCodec<WorkerRequest> REQUESTS =
      new MessageCodec<>(
          List.of(
              new Form<>(
                  Ready.class,
                  (m, out) -> write(Stream.ofNullable(m.port()).toList(), out.number(m.executor())),
                  in -> new Ready(in.number(), readPorts(in).stream().findFirst().orElse(null))),
              new Form<>(
                  WorkerRequest.StandBy.class,
                  (m, out) -> out.number(m.executor()).flag(m.awaitsPeers()).number(m.peerChunks()),
                  in -> new WorkerRequest.StandBy(in.number(), in.flag(), in.number())),
              new Form<>(
                  WorkerRequest.PushPartial.class,
                  (m, out) ->
                      write(
                              m.times(),
                              out.number(m.attempt())
                                  .number(m.chunk())
                                  .number(m.start())
                                  .number(m.end()))
                          .payload(m.sums()),
                  in ->
                      new WorkerRequest.PushPartial(
                          in.number(),
                          in.integer(),
                          in.integer(),
                          in.integer(),
                          readTimes(in),
                          in.payload())),
              new Form<>(
                  WorkerRequest.ReportUnreachable.class,
                  (m, out) -> out.number(m.attempt()).text(m.cause()),
                  in -> new WorkerRequest.ReportUnreachable(in.number(), in.text())),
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
              new Form<>(
                  DriverReply.Discarded.class,
                  (m, out) -> out.number(m.attempt()),
                  in -> new DriverReply.Discarded(in.number())),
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

  @CanIgnoreReturnValue
  private static FieldWriter write(List<PortAddress> ports, FieldWriter out) {
    out.number(ports.size());
    ports.forEach(port -> out.text(port.host()).number(port.port()));
    return out;
  }

  private static List<PortAddress> readPorts(FieldReader in) {
    List<PortAddress> ports = new ArrayList<>();
    for (int left = in.integer(); left > 0; left--) {
      ports.add(new PortAddress(in.text(), in.integer()));
    }
    return ports;
  }

  private static FieldWriter write(WorkOrder order, FieldWriter out) {
    WorkOrder.Header header = order.header();
    Batches batches = header.batches();
    out.number(header.attempt()).number(TASKS.indexOf(header.task()));
    out.number(batches.first())
        .number(batches.count())
        .number(batches.shardsInLast())
        .reals(batches.factors())
        .flag(batches.hasUpstream())
        .real(batches.pace().rateFactor())
        .real(batches.pace().momentum());
    out.number(header.version()).number(header.frozenVersion());
    Roster roster = order.newRoster();
    out.number(order.ticketLimit())
        .number(order.subtreeCount())
        .subtrees(order.toSend())
        .subtrees(order.toCompute())
        .number(order.rank())
        .flag(roster != null);
    return roster == null ? out : write(roster.ports(), out).subtrees(roster.subtrees());
  }

  private static WorkOrder readOrder(FieldReader in) {
    WorkOrder.Header header =
        new WorkOrder.Header(
            in.number(), TASKS.get(in.integer()), readBatches(in), in.number(), in.number());
    return new WorkOrder(
        header,
        in.number(),
        in.integer(),
        in.subtrees(),
        in.subtrees(),
        in.integer(),
        in.flag() ? new Roster(readPorts(in), in.subtrees()) : null);
  }

  private static Batches readBatches(FieldReader in) {
    return new Batches(
        in.number(),
        in.integer(),
        in.integer(),
        in.reals(),
        in.flag(),
        new Batches.Pace(in.real(), in.real()));
  }
}
