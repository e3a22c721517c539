package kindling.spark.train.internal.transport;

import java.io.IOException;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.PortAddress;
import kindling.spark.train.internal.protocol.WorkerRequest;

/**
 * An executor's port for the other executors of a fit, and its connections to theirs. Nothing here
 * waits.
 */
public final class PeerPort implements AutoCloseable {
  public final PortAddress address;
  private final SparkNetwork network;
  private final Map<PortAddress, CompletableFuture<Transport.Connection>> connections =
      new ConcurrentHashMap<>();

  PeerPort(SparkNetwork network, PortAddress address) {
    this.network = network;
    this.address = address;
  }

  /**
   * As {@link Transport.Connection#ask}. It connects first if it must, and again after a failure.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The callbacks have the result.
  public void ask(
      PortAddress peer,
      WorkerRequest request,
      Consumer<DriverReply> onReply,
      Consumer<Throwable> onFailure) {
    CompletableFuture<Transport.Connection> connection =
        connections.compute(
            peer, (to, known) -> known == null || hasEnded(known) ? connect(to) : known);
    Consumer<Throwable> failed =
        cause -> {
          if (connections.remove(peer, connection)) {
            connection.thenAccept(Transport.Connection::close);
          }
          onFailure.accept(cause);
        };
    connection
        .thenAccept(made -> made.ask(request, onReply, failed))
        .exceptionally(
            wrapped -> {
              failed.accept(Objects.requireNonNullElse(wrapped.getCause(), wrapped));
              return null;
            });
  }

  /** As when an executor has been replaced by one that took the same port. */
  private static boolean hasEnded(CompletableFuture<Transport.Connection> connection) {
    return connection.isCompletedExceptionally()
        || (connection.isDone() && connection.join().isClosed());
  }

  private CompletableFuture<Transport.Connection> connect(PortAddress peer) {
    CompletableFuture<Transport.Connection> connection = new CompletableFuture<>();
    Thread thread =
        new Thread(
            () -> {
              try {
                connection.complete(network.connect(peer, 0, 0));
              } catch (IOException | InterruptedException | RuntimeException e) {
                connection.completeExceptionally(e);
              }
            },
            "kindling-connect");
    thread.setDaemon(true);
    thread.start();
    return connection;
  }

  @Override
  public void close() {
    network.close();
  }
}
