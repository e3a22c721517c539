package kindling.spark.train.internal.transport;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Frames over one socket: a length, a number that pairs an answer with its request, and the bytes.
 * Nothing here waits.
 */
final class FrameChannel {
  static final int HEADER = Integer.BYTES + Long.BYTES;

  /** Is called on the selector loop's thread. */
  interface Listener {
    /** The most that the next frame may hold. */
    int limit();

    /** The listener owns the buffer, and gives it back with {@link SelectorLoop#recycle}. */
    void receive(FrameChannel from, long number, ByteBuffer frame) throws IOException;

    void ended(Throwable cause);
  }

  final SelectorLoop loop;
  private final SelectionKey key;
  private final SocketChannel channel;
  private final Listener listener;
  private final ByteBuffer header = ByteBuffer.allocate(HEADER);
  private @Nullable ByteBuffer arriving;

  /** What the socket has had no room for. Its monitor guards all writing. */
  private final Deque<ByteBuffer> unsent = new ArrayDeque<>();

  FrameChannel(SelectorLoop loop, SelectionKey key, Listener listener) {
    this.loop = loop;
    this.key = key;
    this.listener = listener;
    channel = (SocketChannel) key.channel();
  }

  /** Any thread may call it. A failure goes to the listener. */
  void send(long number, int bytes, Consumer<ByteBuffer> writer) {
    ByteBuffer frame =
        loop.buffer(HEADER + bytes).order(ByteOrder.BIG_ENDIAN).putInt(bytes).putLong(number);
    writer.accept(frame);
    try {
      synchronized (unsent) {
        unsent.add(frame.flip());
        if (unsent.size() == 1 && !flush()) {
          key.interestOps(SelectionKey.OP_READ | SelectionKey.OP_WRITE);
          key.selector().wakeup();
        }
      }
    } catch (IOException | IllegalStateException e) {
      fail(e);
    }
  }

  private boolean flush() throws IOException {
    while (!unsent.isEmpty()) {
      channel.write(unsent.element());
      if (unsent.element().hasRemaining()) {
        return false;
      }
      loop.recycle(unsent.remove());
    }
    return true;
  }

  void serve() {
    try {
      if (key.isWritable()) {
        synchronized (unsent) {
          if (flush()) {
            key.interestOps(SelectionKey.OP_READ);
          }
        }
      }
      if (key.isReadable()) {
        read();
      }
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      fail(e);
    }
  }

  private void read() throws IOException {
    if (arriving == null && fill(header)) {
      int bytes = header.getInt(0);
      if (bytes < 0 || bytes > listener.limit()) {
        throw new IOException("a frame of " + bytes + " bytes is none of ours");
      }
      arriving = loop.buffer(bytes);
    }
    ByteBuffer frame = arriving;
    if (frame != null && fill(frame)) {
      arriving = null;
      listener.receive(this, header.clear().getLong(Integer.BYTES), frame.flip());
    }
  }

  private boolean fill(ByteBuffer buffer) throws IOException {
    if (channel.read(buffer) < 0) {
      throw new EOFException("the other end has closed the connection");
    }
    return !buffer.hasRemaining();
  }

  void fail(Throwable cause) {
    SelectorLoop.closeQuietly(channel);
    synchronized (unsent) {
      unsent.clear();
    }
    listener.ended(cause);
  }
}
