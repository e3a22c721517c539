package kindling.spark.train.internal.transport;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.function.BiFunction;
import kindling.spark.train.internal.protocol.Frame;
import org.jspecify.annotations.Nullable;

/**
 * Frames over one socket: a length, a number that pairs an answer with its request, and the bytes.
 * Nothing here waits.
 */
final class SocketFrames implements FrameChannel {
  static final int HEADER = Integer.BYTES + Long.BYTES;

  private static final int MOST_BYTES = 128 << 20;

  /** What the other end must send first, and who listens to it then: nobody, if it is refused. */
  record Admission(int bytes, BiFunction<Long, ByteBuffer, @Nullable Listener> check) {}

  private final BufferPool buffers;
  private final SelectionKey key;
  private final SocketChannel channel;
  private final @Nullable Admission admission;
  private volatile @Nullable Listener listener;
  private final ByteBuffer header = ByteBuffer.allocate(HEADER);
  private @Nullable ByteBuffer arriving;

  /** What the socket has had no room for. Its monitor guards all writing. */
  private final Deque<ByteBuffer> unsent = new ArrayDeque<>();

  /** With an admission, the listener comes from that. */
  SocketFrames(
      BufferPool buffers,
      SelectionKey key,
      @Nullable Listener listener,
      @Nullable Admission admission) {
    this.buffers = buffers;
    this.key = key;
    this.listener = listener;
    this.admission = admission;
    channel = (SocketChannel) key.channel();
  }

  @Override
  public void send(long number, Frame frame) {
    ByteBuffer out = buffers.take(HEADER + frame.size()).putInt(frame.size()).putLong(number);
    frame.write(out);
    write(out);
  }

  private void write(ByteBuffer frame) {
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
      buffers.give(unsent.remove());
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
    Listener admitted = listener;
    if (arriving == null && fill(header)) {
      int bytes = header.getInt(0);
      if (admitted == null
          ? bytes != Objects.requireNonNull(admission).bytes()
          : bytes < 0 || bytes > MOST_BYTES) {
        throw new IOException("a frame of " + bytes + " bytes is none of ours");
      }
      arriving = buffers.take(bytes);
    }
    ByteBuffer frame = arriving;
    if (frame == null || !fill(frame)) {
      return;
    }
    arriving = null;
    long number = header.clear().getLong(Integer.BYTES);
    if (admitted != null) {
      admitted.receive(this, number, Frame.read(frame.flip()), () -> buffers.give(frame));
      return;
    }
    listener = Objects.requireNonNull(admission).check().apply(number, frame.flip());
    if (listener == null) {
      throw new IOException("this port serves only the tasks of one fit");
    }
    write(ByteBuffer.allocate(HEADER).putInt(0).putLong(number));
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
    Listener admitted = listener;
    if (admitted != null) {
      admitted.ended(cause);
    }
  }

  @Override
  public boolean isClosed() {
    return !channel.isOpen();
  }

  @Override
  public void close() {
    fail(new IOException("the connection is closed"));
  }
}
