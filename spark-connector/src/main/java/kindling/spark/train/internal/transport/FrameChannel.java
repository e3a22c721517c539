package kindling.spark.train.internal.transport;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.io.IOException;
import java.nio.ByteBuffer;
import kindling.spark.train.internal.protocol.Frame;
import org.apache.spark.network.buffer.NioManagedBuffer;
import org.apache.spark.network.protocol.OneWayMessage;

/**
 * Frames over one connection of Spark's network library, each with a number that pairs an answer
 * with its request. They travel as Spark's one-way messages, which are taken here, before Spark's
 * own handler would copy each to new memory on the heap.
 */
final class FrameChannel extends ChannelInboundHandlerAdapter {
  /** Is called on the connection's thread, and must not block. */
  interface Listener {
    /** {@code done} frees the memory that the frame's payload reads. */
    void receive(FrameChannel from, long number, Frame frame, Runnable done);

    void ended(Throwable cause);
  }

  private final Channel channel;
  private final BufferPool buffers;
  private final Listener listener;

  /**
   * Only for a channel whose other end has been admitted, since this passes by Spark's check of
   * that.
   */
  FrameChannel(Channel channel, BufferPool buffers, Listener listener) {
    this.channel = channel;
    this.buffers = buffers;
    this.listener = listener;
  }

  void start() {
    channel.pipeline().addBefore("handler", "kindling", this);
  }

  /** Any thread may call it. It copies the frame at once, and a failure goes to the listener. */
  @SuppressWarnings("FutureReturnValueIgnored") // The listener has the result.
  void send(long number, Frame frame) {
    if (!channel.isActive()) {
      listener.ended(closed());
      return;
    }
    ByteBuffer out = buffers.take(Long.BYTES + frame.size());
    frame.write(out.putLong(number));
    channel
        .writeAndFlush(new OneWayMessage(new NioManagedBuffer(out.flip())))
        .addListener(
            written -> {
              if (written.isSuccess()) {
                buffers.give(out);
              } else {
                fail(written.cause());
              }
            });
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) throws IOException {
    if (!(message instanceof OneWayMessage own)) {
      context.fireChannelRead(message);
      return;
    }
    ByteBuf body = (ByteBuf) own.body().convertToNetty();
    ByteBuffer in;
    try {
      in = buffers.take(body.readableBytes());
      body.readBytes(in);
    } finally {
      body.release();
      own.body().release();
    }
    listener.receive(this, in.flip().getLong(), Frame.read(in), () -> buffers.give(in));
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    if (cause instanceof IOException) {
      // The other end has gone, which Spark reports if it matters.
      fail(cause);
    } else {
      listener.ended(cause);
      context.fireExceptionCaught(cause);
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    listener.ended(closed());
    context.fireChannelInactive();
  }

  private IOException closed() {
    return new IOException("the connection with " + channel.remoteAddress() + " is closed");
  }

  private void fail(Throwable cause) {
    listener.ended(cause);
    close();
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for it.
  void close() {
    if (channel.isOpen()) {
      channel.close();
    }
  }
}
