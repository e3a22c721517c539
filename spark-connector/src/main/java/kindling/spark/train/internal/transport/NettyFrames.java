package kindling.spark.train.internal.transport;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.flush.FlushConsolidationHandler;
import java.io.IOException;
import java.nio.ByteBuffer;
import kindling.spark.train.internal.protocol.Frame;

/**
 * Frames over one connection of Spark's network library. They go through Spark's encryption and
 * framing, but past its messages, each of which would take two system calls and a copy on the heap.
 */
final class NettyFrames extends ChannelInboundHandlerAdapter implements FrameChannel {
  /** Frames that are sent in a burst share a system call. */
  private static final int MOST_UNFLUSHED = 64;

  private final Channel channel;
  private final BufferPool buffers;
  private final Listener listener;

  /**
   * Only for a channel whose other end has been admitted, since this passes by Spark's check of
   * that.
   */
  NettyFrames(Channel channel, BufferPool buffers, Listener listener) {
    this.channel = channel;
    this.buffers = buffers;
    this.listener = listener;
  }

  void start() {
    channel
        .pipeline()
        .addBefore("decoder", null, new FlushConsolidationHandler(MOST_UNFLUSHED, true))
        .addBefore("decoder", null, this);
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // The listener has the result.
  public void send(long number, Frame frame) {
    if (isClosed()) {
      listener.ended(closed());
      return;
    }
    int length = 2 * Long.BYTES + frame.size();
    ByteBuffer out = buffers.take(length);
    frame.write(out.putLong(length).putLong(number));
    channel
        .writeAndFlush(Unpooled.wrappedBuffer(out.flip()))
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
  public void channelRead(ChannelHandlerContext context, Object message) {
    ByteBuf body = (ByteBuf) message;
    ByteBuffer in;
    try {
      in = buffers.take(body.readableBytes());
      body.readBytes(in);
    } finally {
      body.release();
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

  @Override
  public boolean isClosed() {
    return !channel.isActive();
  }

  private IOException closed() {
    return new IOException("the connection with " + channel.remoteAddress() + " is closed");
  }

  private void fail(Throwable cause) {
    listener.ended(cause);
    close();
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for it.
  public void close() {
    if (channel.isOpen()) {
      channel.close();
    }
  }
}
