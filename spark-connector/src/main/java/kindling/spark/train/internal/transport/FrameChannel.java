package kindling.spark.train.internal.transport;

import kindling.spark.train.internal.protocol.Frame;

/** Frames over one connection, each with a number that pairs an answer with its request. */
interface FrameChannel {
  /** Is called on the connection's thread, and must not block. */
  interface Listener {
    /** {@code done} frees the memory that the frame's payload reads. */
    void receive(FrameChannel from, long number, Frame frame, Runnable done);

    void ended(Throwable cause);
  }

  /** Any thread may call it. It copies the frame at once, and a failure goes to the listener. */
  void send(long number, Frame frame);

  boolean isClosed();

  void close();
}
