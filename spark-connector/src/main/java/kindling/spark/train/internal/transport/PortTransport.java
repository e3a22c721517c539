package kindling.spark.train.internal.transport;

import java.io.IOException;
import java.security.SecureRandom;
import java.util.List;
import java.util.function.Consumer;
import kindling.spark.train.internal.jobs.Failures;
import kindling.spark.train.internal.jobs.FitConfig;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.PortAddress;
import kindling.spark.train.internal.protocol.WorkerRequest;
import kindling.spark.train.internal.transport.Transport.Call;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The transport over ports of the fit's own, which takes far less processor time than Spark's RPC,
 * and also reaches from one executor to another. A worker that cannot reach the driver's port uses
 * the {@link RpcTransport}.
 */
public final class PortTransport implements Transport {
  private static final Logger LOG = LoggerFactory.getLogger(PortTransport.class);
  private static final int TOKEN_BYTES = 16;
  private static final List<String> PROTECTIONS =
      List.of(
          "spark.authenticate",
          "spark.network.crypto.enabled",
          "spark.authenticate.enableSaslEncryption",
          "spark.ssl.rpc.enabled");

  private final Transport rpc;
  final Sockets network;
  private final Address address;

  private PortTransport(Transport rpc, Sockets network, Address address) {
    this.rpc = rpc;
    this.network = network;
    this.address = address;
  }

  /** The best transport that the cluster allows. The receiver must not block. */
  public static Transport open(SparkContext context, FitConfig config, Consumer<Call> receiver) {
    Transport rpc = new RpcTransport(context, config.timeout(), receiver);
    if (!config.socket() || config.sharesMemory()) {
      return rpc;
    }
    byte[] token = new byte[TOKEN_BYTES];
    new SecureRandom().nextBytes(token);
    SparkConf conf = context.getConf();
    boolean plain = PROTECTIONS.stream().noneMatch(key -> conf.getBoolean(key, false));
    Sockets network = null;
    try {
      network = plain ? new PlainSockets(token) : new SparkNetwork(context.env(), token, 0);
      String host = conf.get("spark.driver.host");
      int port =
          network.listen(conf, conf.get("spark.driver.bindAddress", host), config.port(), receiver);
      return new PortTransport(
          rpc,
          network,
          new DriverPort(new PortAddress(host, port), plain, token, config.port(), rpc.address()));
    } catch (Exception e) { // Spark throws checked exceptions without declaring them.
      if (network != null) {
        network.close();
      }
      LOG.warn(
          "Gradients go through Spark's RPC, which is slower, because no port could be opened: {}",
          e.toString());
      return rpc;
    }
  }

  @Override
  public Address address() {
    return address;
  }

  @Override
  public void close() {
    try (rpc) {
      network.close();
    }
  }

  @SuppressWarnings("ArrayRecordComponent") // Never compared or printed.
  record DriverPort(
      PortAddress driver, boolean plain, byte[] token, int firstPort, Address otherwise)
      implements Address {
    @Override
    public String name() {
      return otherwise.name();
    }

    @Override
    public Connection connect(long worker, int job, boolean share) {
      try {
        Sockets network =
            plain ? new PlainSockets(token) : new SparkNetwork(SparkEnv.get(), token, 1);
        try {
          return new Owning(network.connect(driver, worker, job), network);
        } catch (IOException | InterruptedException | RuntimeException e) {
          network.close();
          throw e;
        }
      } catch (InterruptedException e) {
        throw Failures.interrupted(e);
      } catch (IOException | RuntimeException e) {
        LOG.info(
            "Gradients go through Spark's RPC, which is slower, because {} is out of reach: {}",
            driver,
            e.toString());
        return otherwise.connect(worker, job, share);
      }
    }

    @Override
    public @Nullable PeerPort listen(Consumer<Call> receiver) {
      SparkEnv environment = SparkEnv.get();
      SparkNetwork network =
          new SparkNetwork(
              environment,
              token,
              Math.min(4, environment.conf().getInt("spark.executor.cores", 1)));
      String host = environment.blockManager().blockManagerId().host();
      try {
        return new PeerPort(
            network,
            new PortAddress(host, network.listen(environment.conf(), host, firstPort, receiver)));
      } catch (Exception e) { // As above.
        network.close();
        LOG.warn("This executor could open no port for the others: {}", e.toString());
        return null;
      }
    }
  }

  /** A connection with a thread of its own. */
  private record Owning(Connection connection, Sockets network) implements Connection {
    @Override
    public void ask(
        WorkerRequest request, Consumer<DriverReply> onReply, Consumer<Throwable> onFailure) {
      connection.ask(request, onReply, onFailure);
    }

    @Override
    public void close() {
      try (network) {
        connection.close();
      }
    }
  }
}
