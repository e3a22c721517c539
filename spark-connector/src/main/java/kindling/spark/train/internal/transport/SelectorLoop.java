package kindling.spark.train.internal.transport;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.concurrent.TimeUnit;
import kindling.spark.train.internal.jobs.Failures;
import org.jspecify.annotations.Nullable;

/** One thread that serves any number of sockets. */
final class SelectorLoop implements AutoCloseable {
  private final Selector selector = Selector.open();
  private final BufferPool buffers = new BufferPool();
  private final Thread thread = new Thread(this::run, "kindling-socket");
  private volatile boolean closed;

  SelectorLoop() throws IOException {
    thread.setDaemon(true);
    thread.start();
  }

  /** Takes over a connected channel. */
  @CanIgnoreReturnValue
  SocketFrames add(
      SocketChannel channel,
      FrameChannel.@Nullable Listener listener,
      SocketFrames.@Nullable Admission admission)
      throws IOException {
    channel.configureBlocking(false);
    channel.socket().setTcpNoDelay(true);
    SelectionKey key = channel.register(selector, 0);
    SocketFrames frames = new SocketFrames(buffers, key, listener, admission);
    key.attach(frames);
    key.interestOps(SelectionKey.OP_READ);
    selector.wakeup();
    return frames;
  }

  void listen(ServerSocketChannel server, SocketFrames.Admission admission) throws IOException {
    server.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT, admission);
    selector.wakeup();
  }

  private void run() {
    Throwable end = new IOException("the transport has been closed");
    try {
      while (!closed) {
        selector.select(this::serve);
      }
    } catch (IOException | RuntimeException e) {
      end = e;
    }
    for (SelectionKey key : List.copyOf(selector.keys())) {
      if (key.attachment() instanceof SocketFrames frames) {
        frames.fail(end);
      } else {
        closeQuietly(key.channel());
      }
    }
    closeQuietly(selector);
  }

  private void serve(SelectionKey key) {
    if (key.attachment() instanceof SocketFrames frames) {
      frames.serve();
    } else if (key.attachment() instanceof SocketFrames.Admission admission) {
      try {
        SocketChannel channel = ((ServerSocketChannel) key.channel()).accept();
        if (channel != null) {
          add(channel, null, admission);
        }
      } catch (IOException e) {
        // Out of file descriptors, most likely. Workers that cannot connect use Spark's RPC.
        closeQuietly(key.channel());
      }
    }
  }

  static void closeQuietly(Closeable socket) {
    try {
      socket.close();
    } catch (IOException e) {
      // Nothing more was to be read or written.
    }
  }

  @Override
  public void close() {
    closed = true;
    selector.wakeup();
    Failures.cleanUp(
        () -> {
          try {
            thread.join(TimeUnit.SECONDS.toMillis(2));
          } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
          }
        });
  }
}
