package kindling.spark.train.internal.transport;

import static kindling.spark.train.internal.protocol.MessageCodec.REPLIES;
import static kindling.spark.train.internal.protocol.MessageCodec.REQUESTS;

import java.util.function.Consumer;
import kindling.spark.train.internal.protocol.Frame;

/** The end of an admitted connection that gets requests. */
record Answering(long worker, int job, Consumer<Transport.Call> calls)
    implements FrameChannel.Listener {
  @Override
  public void receive(FrameChannel from, long number, Frame frame, Runnable done) {
    calls.accept(
        new Transport.Call(
            worker,
            job,
            false,
            REQUESTS.decode(frame),
            answer -> {
              done.run();
              from.send(number, REPLIES.encode(answer));
            }));
  }

  @Override
  public void ended(Throwable cause) {
    // The end that asked sees it too.
  }
}
