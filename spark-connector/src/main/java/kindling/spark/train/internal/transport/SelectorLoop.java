package kindling.spark.train.internal.transport;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import kindling.spark.train.internal.jobs.Failures;

/** One thread that serves any number of sockets, and the buffers of their frames. */
final class SelectorLoop implements AutoCloseable {
  private static final int POOLED_BYTES = 256 << 10;

  /** A frame below this size lives on the heap. */
  private static final int SMALL_BYTES = 16 << 10;

  private final Selector selector = Selector.open();
  private final Deque<ByteBuffer> pool = new ConcurrentLinkedDeque<>();
  private final Thread thread = new Thread(this::run, "kindling-socket");
  private volatile boolean closed;

  SelectorLoop() throws IOException {
    thread.setDaemon(true);
    thread.start();
  }

  /** The kernel reads and writes a direct buffer with no copy in between. */
  ByteBuffer buffer(int bytes) {
    if (bytes < SMALL_BYTES || bytes > POOLED_BYTES) {
      return ByteBuffer.allocate(bytes);
    }
    ByteBuffer used = pool.poll();
    return (used == null ? ByteBuffer.allocateDirect(POOLED_BYTES) : used.clear()).limit(bytes);
  }

  void recycle(ByteBuffer buffer) {
    if (buffer.isDirect()) {
      pool.push(buffer);
    }
  }

  /** Takes over a connected channel. */
  @CanIgnoreReturnValue
  FrameChannel add(SocketChannel channel, FrameChannel.Listener listener) throws IOException {
    channel.configureBlocking(false);
    channel.socket().setTcpNoDelay(true);
    SelectionKey key = channel.register(selector, 0);
    FrameChannel frames = new FrameChannel(this, key, listener);
    key.attach(frames);
    key.interestOps(SelectionKey.OP_READ);
    selector.wakeup();
    return frames;
  }

  void listen(ServerSocketChannel server, Supplier<FrameChannel.Listener> listeners)
      throws IOException {
    server.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT, listeners);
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
      if (key.attachment() instanceof FrameChannel frames) {
        frames.fail(end);
      } else {
        closeQuietly(key.channel());
      }
    }
    closeQuietly(selector);
  }

  private void serve(SelectionKey key) {
    if (key.attachment() instanceof FrameChannel frames) {
      frames.serve();
    } else if (key.attachment() instanceof Supplier<?> listeners) {
      try {
        SocketChannel channel = ((ServerSocketChannel) key.channel()).accept();
        if (channel != null) {
          add(channel, (FrameChannel.Listener) listeners.get());
        }
      } catch (IOException e) {
        // Out of file descriptors, most likely. Workers that cannot connect use Spark's RPC.
        closeQuietly(key.channel());
      }
    }
  }

  static void closeQuietly(java.io.Closeable socket) {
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
