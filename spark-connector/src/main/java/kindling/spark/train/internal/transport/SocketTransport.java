package kindling.spark.train.internal.transport;

import static kindling.spark.train.internal.protocol.MessageCodec.REPLIES;
import static kindling.spark.train.internal.protocol.MessageCodec.REQUESTS;

import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import kindling.spark.train.internal.jobs.FitConfig;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.Frame;
import kindling.spark.train.internal.protocol.WorkerRequest;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The transport over a port of its own, which takes far less processor time than Spark's RPC. It
 * encrypts nothing, so a cluster with Spark's authentication or encryption uses {@link
 * RpcTransport} instead, as does a worker that cannot reach the port. Only the fit's own tasks know
 * the token that it asks for.
 */
public final class SocketTransport implements Transport {
  private static final Logger LOG = LoggerFactory.getLogger(SocketTransport.class);
  private static final List<String> PROTECTIONS =
      List.of(
          "spark.authenticate",
          "spark.network.crypto.enabled",
          "spark.authenticate.enableSaslEncryption",
          "spark.ssl.rpc.enabled");
  private static final int TOKEN_BYTES = 16;
  private static final int MOST_BYTES = 128 << 20;
  private static final int CONNECT_MILLIS = 3000;
  private static final int BACKLOG = 4096;

  private final Transport rpc;
  final SelectorLoop loop;
  private final Address address;

  /** The best transport that the cluster allows. The receiver must not block. */
  public static Transport open(SparkContext context, FitConfig config, Consumer<Call> receiver) {
    Transport rpc = new RpcTransport(context, config.timeout(), receiver);
    SparkConf conf = context.getConf();
    if (!config.socket()
        || (config.local() && !config.simulated())
        || PROTECTIONS.stream().anyMatch(key -> conf.getBoolean(key, false))) {
      return rpc;
    }
    try {
      String host = conf.get("spark.driver.host");
      return new SocketTransport(rpc, host, conf.get("spark.driver.bindAddress", host), receiver);
    } catch (IOException e) {
      LOG.warn(
          "Gradients go through Spark's RPC, which is slower, because no port could be opened: {}",
          e.toString());
      return rpc;
    }
  }

  private SocketTransport(Transport rpc, String host, String bindAddress, Consumer<Call> receiver)
      throws IOException {
    this.rpc = rpc;
    byte[] token = new byte[TOKEN_BYTES];
    new SecureRandom().nextBytes(token);
    ServerSocketChannel server = ServerSocketChannel.open();
    try {
      server.socket().bind(new InetSocketAddress(bindAddress, 0), BACKLOG);
      loop = new SelectorLoop();
      loop.listen(server, () -> new DriverEnd(token, receiver));
    } catch (IOException e) {
      server.close();
      throw e;
    }
    address = new PortAddress(host, server.socket().getLocalPort(), token, rpc.address());
  }

  @Override
  public Address address() {
    return address;
  }

  @Override
  public void close() {
    try (rpc) {
      loop.close();
    }
  }

  /**
   * The driver's end of one worker's connection. Its first frame has the token, the worker and the
   * job.
   */
  private static final class DriverEnd implements FrameChannel.Listener {
    private final byte[] token;
    private final Consumer<Call> receiver;
    private boolean known;
    private long worker;
    private int job;

    DriverEnd(byte[] token, Consumer<Call> receiver) {
      this.token = token;
      this.receiver = receiver;
    }

    @Override
    public int limit() {
      return known ? MOST_BYTES : TOKEN_BYTES + Integer.BYTES;
    }

    @Override
    public void receive(FrameChannel from, long number, ByteBuffer frame) throws IOException {
      if (!known) {
        byte[] shown = new byte[TOKEN_BYTES];
        job = frame.get(shown).getInt();
        worker = number;
        if (!MessageDigest.isEqual(shown, token)) {
          throw new IOException("the token is wrong");
        }
        known = true;
        from.send(number, 1, out -> out.put((byte) 1));
        return;
      }
      receiver.accept(
          new Call(
              worker,
              job,
              false,
              REQUESTS.decode(Frame.read(frame)),
              answer -> {
                from.loop.recycle(frame);
                Frame reply = REPLIES.encode(answer);
                from.send(number, reply.size(), reply::write);
              }));
    }

    @Override
    public void ended(Throwable cause) {
      // Its task fails, and Spark reports that.
    }
  }

  private static final class PortAddress implements Address {
    private static final long serialVersionUID = 1;

    private final String host;
    private final int port;
    private final byte[] token;
    private final Address otherwise;

    PortAddress(String host, int port, byte[] token, Address otherwise) {
      this.host = host;
      this.port = port;
      this.token = token;
      this.otherwise = otherwise;
    }

    @Override
    public String name() {
      return otherwise.name();
    }

    @Override
    public Connection connect(long worker, int job, boolean share) {
      try {
        SocketChannel channel = SocketChannel.open();
        try {
          channel.socket().connect(new InetSocketAddress(host, port), CONNECT_MILLIS);
          channel.socket().setSoTimeout(CONNECT_MILLIS);
          int bytes = TOKEN_BYTES + Integer.BYTES;
          channel.write(
              ByteBuffer.allocate(FrameChannel.HEADER + bytes)
                  .putInt(bytes)
                  .putLong(worker)
                  .put(token)
                  .putInt(job)
                  .flip());
          DataInputStream in = new DataInputStream(channel.socket().getInputStream());
          if (in.readInt() != 1 || in.readLong() != worker || in.readByte() != 1) {
            throw new IOException("another program answers there");
          }
          return new SocketConnection(channel);
        } catch (IOException e) {
          channel.close();
          throw e;
        }
      } catch (IOException e) {
        LOG.info(
            "Gradients go through Spark's RPC, which is slower, because {}:{} is out of reach: {}",
            host,
            port,
            e.toString());
        return otherwise.connect(worker, job, share);
      }
    }
  }

  /** A worker's end. */
  private static final class SocketConnection implements Connection, FrameChannel.Listener {
    private record Pending(Consumer<DriverReply> answer, Consumer<Throwable> failure) {}

    private final Map<Long, Pending> open = new ConcurrentHashMap<>();
    private final AtomicLong numbers = new AtomicLong();
    private final FrameChannel frames;

    SocketConnection(SocketChannel channel) throws IOException {
      frames = new SelectorLoop().add(channel, this);
    }

    @Override
    public void ask(
        WorkerRequest request, Consumer<DriverReply> answer, Consumer<Throwable> failure) {
      long number = numbers.incrementAndGet();
      open.put(number, new Pending(answer, failure));
      Frame frame = REQUESTS.encode(request);
      frames.send(number, frame.size(), frame::write);
    }

    @Override
    public int limit() {
      return MOST_BYTES;
    }

    @Override
    public void receive(FrameChannel from, long number, ByteBuffer frame) {
      Pending pending = open.get(number);
      if (pending != null) {
        pending.answer().accept(REPLIES.decode(Frame.read(frame)));
        open.remove(number);
      }
      from.loop.recycle(frame);
    }

    @Override
    public void ended(Throwable cause) {
      for (long number : List.copyOf(open.keySet())) {
        Pending pending = open.remove(number);
        if (pending != null) {
          pending.failure().accept(cause);
        }
      }
    }

    @Override
    public void close() {
      frames.loop.close();
    }
  }
}
