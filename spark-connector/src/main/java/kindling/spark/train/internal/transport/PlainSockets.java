package kindling.spark.train.internal.transport;

import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.security.MessageDigest;
import java.util.function.Consumer;
import kindling.spark.train.internal.protocol.PortAddress;
import org.jspecify.annotations.Nullable;

/**
 * Sockets with no encryption, for the driver's port on a cluster that has no protection. A sender
 * writes on its own thread and a frame is read straight into its buffer, which makes a step on two
 * executors a fifth faster than over {@link SparkNetwork}.
 */
final class PlainSockets implements Sockets {
  private static final int CONNECT_MILLIS = 3000;
  private static final int GREETING_MILLIS = 20_000;
  private static final int BACKLOG = 4096;

  private final byte[] token;
  private final SelectorLoop loop = new SelectorLoop();

  PlainSockets(byte[] token) throws IOException {
    this.token = token;
  }

  @Override
  public int listen(String bindAddress, int port, Consumer<Transport.Call> calls)
      throws IOException {
    ServerSocketChannel server = ServerSocketChannel.open();
    try {
      server.socket().bind(new InetSocketAddress(bindAddress, port), BACKLOG);
      loop.listen(
          server,
          new SocketFrames.Admission(
              token.length + Integer.BYTES, (worker, greeting) -> admit(worker, greeting, calls)));
      return server.socket().getLocalPort();
    } catch (IOException e) {
      server.close();
      throw e;
    }
  }

  private FrameChannel.@Nullable Listener admit(
      long worker, ByteBuffer greeting, Consumer<Transport.Call> calls) {
    byte[] shown = new byte[token.length];
    int job = greeting.get(shown).getInt();
    return MessageDigest.isEqual(shown, token) ? new Answering(worker, job, calls) : null;
  }

  @Override
  public Transport.Connection connect(PortAddress to, long worker, int job) throws IOException {
    SocketChannel channel = SocketChannel.open();
    try {
      channel.socket().connect(new InetSocketAddress(to.host(), to.port()), CONNECT_MILLIS);
      channel.socket().setSoTimeout(GREETING_MILLIS);
      int bytes = token.length + Integer.BYTES;
      channel.write(
          ByteBuffer.allocate(SocketFrames.HEADER + bytes)
              .putInt(bytes)
              .putLong(worker)
              .put(token)
              .putInt(job)
              .flip());
      DataInputStream in = new DataInputStream(channel.socket().getInputStream());
      if (in.readInt() != 0 || in.readLong() != worker) {
        throw new IOException("another program answers there");
      }
      Asking asking = new Asking();
      return asking.over(loop.add(channel, asking, null));
    } catch (IOException e) {
      channel.close();
      throw new IOException(to + " has not admitted this task: " + e, e);
    }
  }

  @Override
  public void close() {
    loop.close();
  }
}
