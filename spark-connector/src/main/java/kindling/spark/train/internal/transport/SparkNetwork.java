package kindling.spark.train.internal.transport;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.List;
import java.util.function.Consumer;
import kindling.spark.train.internal.protocol.PortAddress;
import org.apache.spark.SecurityManager;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.client.RpcResponseCallback;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.client.TransportClientFactory;
import org.apache.spark.network.crypto.AuthClientBootstrap;
import org.apache.spark.network.crypto.AuthServerBootstrap;
import org.apache.spark.network.netty.SparkTransportConf;
import org.apache.spark.network.server.OneForOneStreamManager;
import org.apache.spark.network.server.RpcHandler;
import org.apache.spark.network.server.StreamManager;
import org.apache.spark.network.server.TransportServer;
import org.apache.spark.network.util.TransportConf;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * Sockets on the library that carries Spark's own shuffles, so they have the cluster's
 * authentication and encryption.
 */
final class SparkNetwork implements Sockets {
  /**
   * Spark reads this module's settings from {@code spark.kindling.io}, and names its threads after
   * it.
   */
  private static final String MODULE = "kindling";

  private static final long GREETING_MILLIS = 20_000;

  private final SecurityManager security;
  private final TransportConf conf;
  private final TransportContext context;
  private final byte[] token;
  private final BufferPool buffers = new BufferPool();
  private volatile @Nullable Consumer<Transport.Call> receiver;
  private @Nullable TransportServer server;
  private @Nullable TransportClientFactory clients;
  private boolean closed;

  /** With zero {@code threads}, Spark chooses them by the machine's cores. */
  SparkNetwork(SparkEnv environment, byte[] token, int threads) {
    this.token = token;
    security = environment.securityManager();
    SparkConf sparkConf =
        environment
            .conf()
            .clone()
            // A firewall that drops packets must not cost Spark's two minutes.
            .setIfMissing("spark.kindling.io.connectionCreationTimeout", "3s")
            .setIfMissing("spark.kindling.io.backLog", "4096");
    conf =
        SparkTransportConf.fromSparkConf(
            sparkConf, MODULE, threads, Option.empty(), Option.apply(security.getRpcSSLOptions()));
    context = new TransportContext(conf, new Doorkeeper());
  }

  @Override
  public synchronized int listen(String bindAddress, int port, Consumer<Transport.Call> calls)
      throws IOException {
    receiver = calls;
    try {
      server =
          context.createServer(
              bindAddress,
              port,
              security.isAuthenticationEnabled()
                  ? List.of(new AuthServerBootstrap(conf, security))
                  : List.of());
      return server.getPort();
    } catch (Exception e) { // Netty throws its failure to bind without declaring it.
      throw new IOException(e);
    }
  }

  @Override
  public Transport.Connection connect(PortAddress to, long worker, int job)
      throws IOException, InterruptedException {
    TransportClient client = clients().createUnmanagedClient(to.host(), to.port());
    try {
      client.sendRpcSync(
          ByteBuffer.allocate(greetingBytes()).put(token).putLong(worker).putInt(job).flip(),
          GREETING_MILLIS);
      Asking asking = new Asking();
      NettyFrames frames = new NettyFrames(client.getChannel(), buffers, asking);
      frames.start();
      return asking.over(frames);
    } catch (RuntimeException e) {
      client.close();
      throw new IOException(to + " has not admitted this task: " + e.getMessage(), e);
    }
  }

  private synchronized TransportClientFactory clients() throws IOException {
    if (closed) {
      throw new IOException("the fit has ended");
    }
    if (clients == null) {
      clients =
          context.createClientFactory(
              security.isAuthenticationEnabled()
                  ? List.of(new AuthClientBootstrap(conf, security.getSaslUser(), security))
                  : List.of());
    }
    return clients;
  }

  private int greetingBytes() {
    return token.length + Long.BYTES + Integer.BYTES;
  }

  @Override
  public synchronized void close() {
    closed = true;
    try (context;
        TransportServer ignored = server;
        TransportClientFactory alsoIgnored = clients) {
      receiver = null;
    }
  }

  /**
   * Gets a connection's first message, after Spark's own authentication: the token, the worker and
   * the job.
   */
  private final class Doorkeeper extends RpcHandler {
    private final StreamManager noStreams = new OneForOneStreamManager();

    @Override
    public void receive(TransportClient client, ByteBuffer greeting, RpcResponseCallback answer) {
      Consumer<Transport.Call> calls = receiver;
      byte[] shown = new byte[token.length];
      if (calls == null
          || greeting.remaining() != greetingBytes()
          || !MessageDigest.isEqual(token, read(greeting, shown))) {
        answer.onFailure(new IOException("this port serves only the tasks of one fit"));
        return;
      }
      new NettyFrames(
              client.getChannel(),
              buffers,
              new Answering(greeting.getLong(), greeting.getInt(), calls))
          .start();
      answer.onSuccess(ByteBuffer.allocate(0));
    }

    private byte[] read(ByteBuffer from, byte[] to) {
      from.get(to);
      return to;
    }

    @Override
    public StreamManager getStreamManager() {
      return noStreams;
    }
  }
}
