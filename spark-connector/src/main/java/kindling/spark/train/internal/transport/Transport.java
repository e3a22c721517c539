package kindling.spark.train.internal.transport;

import java.io.Serializable;
import java.util.function.Consumer;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.WorkerRequest;
import org.jspecify.annotations.Nullable;

/** Carries one fit's requests to the driver. Each gets one reply, which may come much later. */
public interface Transport extends AutoCloseable {
  Address address();

  @Override
  void close();

  /** Tells a worker where the driver is. */
  interface Address extends Serializable {
    /** Unique to this transport. */
    String name();

    /** With {@code share}, a worker in the driver's JVM passes its tensors without a copy. */
    Connection connect(long worker, int job, boolean share);

    /**
     * Opens this executor's port for the others, or gives null where it cannot. The receiver must
     * not block.
     */
    default @Nullable PeerPort listen(Consumer<Call> receiver) {
      return null;
    }
  }

  /** A worker's end. */
  interface Connection extends AutoCloseable {
    /**
     * Sends a request, whose tensors must not be changed until the reply has come.
     *
     * @param onReply runs on any thread and must not block. The reply's tensors last only for that
     *     call.
     * @param onFailure gets a failure to send, and whatever {@code onReply} throws
     */
    void ask(WorkerRequest request, Consumer<DriverReply> onReply, Consumer<Throwable> onFailure);

    /** Whether it is known to have ended. */
    default boolean isClosed() {
      return false;
    }

    @Override
    default void close() {}
  }

  /**
   * A request that has arrived. Its tensors last until it gets its one reply.
   *
   * @param worker the task's attempt id
   * @param job which of the fit's jobs the task belongs to
   * @param sameJvm whether the reply's tensors will be shared and not copied
   */
  record Call(
      long worker, int job, boolean sameJvm, WorkerRequest request, Consumer<DriverReply> replies) {
    public void reply(DriverReply reply) {
      replies.accept(reply);
    }
  }
}
