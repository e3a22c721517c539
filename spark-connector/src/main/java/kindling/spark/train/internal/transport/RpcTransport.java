package kindling.spark.train.internal.transport;

import static kindling.spark.train.internal.protocol.MessageCodec.REPLIES;
import static kindling.spark.train.internal.protocol.MessageCodec.REQUESTS;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import kindling.spark.train.internal.jobs.FitConfig;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.Frame;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.rpc.RpcAddress;
import org.apache.spark.rpc.RpcCallContext;
import org.apache.spark.rpc.RpcEndpoint;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.rpc.RpcTimeout;
import scala.PartialFunction;
import scala.concurrent.ExecutionContext;
import scala.concurrent.duration.FiniteDuration;
import scala.reflect.ClassTag;
import scala.runtime.AbstractPartialFunction;
import scala.runtime.BoxedUnit;

/**
 * The transport over Spark's own RPC, which needs no new port and has the cluster's authentication
 * and encryption. That is not public API, so no other class touches it.
 */
final class RpcTransport implements Transport {
  /**
   * A worker in the driver's JVM sends this to get a function that delivers its requests directly,
   * which saves waking one of Spark's threads.
   */
  private static final String SHORTCUT = "shortcut";

  private final RpcEnv environment;
  private final RpcEndpointRef endpoint;
  private final Address address;

  /** The receiver is called on Spark's threads, and must not block. */
  RpcTransport(SparkContext context, Duration timeout, Consumer<Call> receiver) {
    String name = "kindling-" + UUID.randomUUID();
    environment = context.env().rpcEnv();
    endpoint = environment.setupEndpoint(name, new Endpoint(environment, receiver));
    // The port at which executors are told to find the driver, as for Spark's own endpoints.
    int port = context.conf().getInt("spark.driver.port", environment.address().port());
    address = new DriverAddress(environment.address().host(), port, name, timeout);
  }

  @Override
  public Address address() {
    return address;
  }

  @Override
  public void close() {
    environment.stop(endpoint);
  }

  private record Endpoint(RpcEnv rpcEnv, Consumer<Call> receiver) implements RpcEndpoint {
    private void deliver(byte[] packed, RpcCallContext call) {
      ByteBuffer sender = ByteBuffer.wrap(packed);
      receiver.accept(
          new Call(
              sender.getLong(),
              sender.getInt(),
              false,
              REQUESTS.decode(Frame.read(sender)),
              answer -> {
                Frame frame = REPLIES.encode(answer);
                ByteBuffer out = ByteBuffer.allocate(frame.size());
                frame.write(out);
                call.reply(out.array());
              }));
    }

    private void deliver(Object[] envelope, Consumer<Object[]> reply) {
      long[] sender = (long[]) envelope[0];
      receiver.accept(
          new Call(
              sender[0],
              (int) sender[1],
              true,
              REQUESTS.decode(Frame.ofArrays((Object[]) envelope[1])),
              answer -> reply.accept(REPLIES.encode(answer).toArrays())));
    }

    @Override
    public PartialFunction<Object, BoxedUnit> receiveAndReply(RpcCallContext call) {
      return new AbstractPartialFunction<>() {
        @Override
        public boolean isDefinedAt(Object envelope) {
          return envelope instanceof byte[] || envelope.equals(SHORTCUT);
        }

        @Override
        public BoxedUnit apply(Object envelope) {
          if (envelope instanceof byte[] packed) {
            deliver(packed, call);
          } else {
            BiConsumer<Object[], Consumer<Object[]>> shortcut = Endpoint.this::deliver;
            call.reply(shortcut);
          }
          return BoxedUnit.UNIT;
        }
      };
    }
  }

  private record DriverAddress(String host, int port, String name, Duration timeout)
      implements Address {
    @Override
    public Connection connect(long worker, int job, boolean share) {
      RpcAddress driver = new RpcAddress(host, port);
      RpcEnv environment = SparkEnv.get().rpcEnv();
      RpcEndpointRef endpoint = environment.setupEndpointRef(driver, name);
      long[] sender = {worker, job};
      // Twice the driver's limit, so that the driver's message is the one that the user sees.
      RpcTimeout limit =
          new RpcTimeout(
              new FiniteDuration(2 * timeout.toMillis(), TimeUnit.MILLISECONDS), FitConfig.TIMEOUT);
      if (share && driver.equals(environment.address())) {
        BiConsumer<Object[], Consumer<Object[]>> shortcut =
            endpoint.askSync(SHORTCUT, limit, ClassTag.apply(BiConsumer.class));
        return (message, answer, failure) ->
            shortcut.accept(
                new Object[] {sender, REQUESTS.encode(message).toArrays()},
                wire -> pass(() -> Frame.ofArrays(wire), answer, failure));
      }
      return (message, answer, failure) -> {
        Frame frame = REQUESTS.encode(message);
        // As bytes: Java's serialization copies those in bulk, but floats one by one.
        ByteBuffer packed = ByteBuffer.allocate(Long.BYTES + Integer.BYTES + frame.size());
        frame.write(packed.putLong(worker).putInt(job));
        endpoint
            .<Object>ask(packed.array(), limit, ClassTag.Any())
            .onComplete(
                result -> {
                  pass(() -> Frame.read(ByteBuffer.wrap((byte[]) result.get())), answer, failure);
                  return BoxedUnit.UNIT;
                },
                ExecutionContext.parasitic$.MODULE$);
      };
    }

    /** Hands an error to the worker, since Spark's thread would only log it. */
    private static void pass(
        Supplier<Frame> arrival, Consumer<DriverReply> answer, Consumer<Throwable> failure) {
      try {
        answer.accept(REPLIES.decode(arrival.get()));
      } catch (Throwable e) {
        failure.accept(e);
      }
    }
  }
}
