package kindling.spark.train.internal.worker;

import java.util.function.Consumer;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.WorkerRequest;
import kindling.spark.train.internal.transport.Transport;

/**
 * A worker's standing request at the driver, which the network's thread renews whatever the task is
 * doing. So the driver can tell a frozen executor from a slow task, and can end a wait for peers.
 */
final class Pulse implements AutoCloseable {
  private final Transport.Connection driver;
  private final ExecutorState executor;
  volatile boolean awaitsPeers;
  private volatile boolean closed;

  Pulse(Transport.Connection driver, ExecutorState executor) {
    this.driver = driver;
    this.executor = executor;
  }

  void beat(Consumer<Throwable> onFailure) {
    driver.ask(
        new WorkerRequest.StandBy(executor.number, awaitsPeers, executor.peerChunks.get()),
        reply -> {
          if (!(reply instanceof DriverReply.Discarded last)) {
            executor.discardUpTo(Long.MAX_VALUE);
          } else if (!closed) {
            executor.discardUpTo(last.attempt());
            beat(onFailure);
          }
        },
        onFailure);
  }

  @Override
  public void close() {
    closed = true;
  }
}
