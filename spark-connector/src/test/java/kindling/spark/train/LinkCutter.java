package kindling.spark.train;

import io.netty.channel.Channel;
import java.lang.reflect.Field;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.spark.network.server.TransportServer;

/** Damages a connection that an executor of this JVM has made to another. */
public final class LinkCutter {
  private LinkCutter() {}

  /**
   * A silent link stays open and delivers nothing, as when a switch fails. Returns whether there
   * was a link.
   */
  public static boolean cut(boolean silently) {
    Optional<Channel> link = links().filter(Channel::isActive).findFirst();
    link.ifPresent(
        channel -> {
          if (silently) {
            channel.config().setAutoRead(false);
          } else {
            channel.close().syncUninterruptibly();
          }
        });
    return link.isPresent();
  }

  /** Has one executor refuse the others from now on. */
  public static void closePort() {
    ((TransportServer) field(field(ports().findFirst().orElseThrow(), "network"), "server"))
        .close();
  }

  private static Stream<Channel> links() {
    return ports()
        .flatMap(port -> ((Map<?, ?>) field(port, "connections")).values().stream())
        .map(made -> ((CompletableFuture<?>) made).exceptionally(failure -> null).getNow(null))
        .filter(Objects::nonNull)
        .map(connection -> (Channel) field(field(connection, "frames"), "channel"));
  }

  private static Stream<Object> ports() {
    Map<?, ?> states;
    try {
      states =
          (Map<?, ?>)
              read(
                  Class.forName("kindling.spark.train.internal.worker.ExecutorState"),
                  null,
                  "STATES");
    } catch (ClassNotFoundException e) {
      throw new LinkageError("ExecutorState", e);
    }
    synchronized (states) {
      return List.copyOf(states.values()).stream()
          .map(state -> field(state, "port"))
          .filter(Objects::nonNull);
    }
  }

  private static Object field(Object owner, String name) {
    return read(owner.getClass(), owner, name);
  }

  private static Object read(Class<?> type, Object owner, String name) {
    try {
      Field field = type.getDeclaredField(name);
      field.setAccessible(true);
      return field.get(owner);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(name, e);
    }
  }
}
