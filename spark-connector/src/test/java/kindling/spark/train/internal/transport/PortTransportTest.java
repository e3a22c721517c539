package kindling.spark.train.internal.transport;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import kindling.spark.Sessions;
import kindling.spark.cluster.Relay;
import kindling.spark.train.internal.jobs.FitClock;
import kindling.spark.train.internal.jobs.FitConfig;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.Payload;
import kindling.spark.train.internal.protocol.PortAddress;
import kindling.spark.train.internal.protocol.WorkerRequest;
import kindling.tensor.Tensor;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PortTransportTest {
  private final SparkSession spark = Sessions.shared();
  private final List<Boolean> throughPort = new CopyOnWriteArrayList<>();

  private void echo(Transport.Call call) {
    throughPort.add(Thread.currentThread().getName().startsWith("kindling"));
    call.reply(new DriverReply.Granted(call.worker()));
  }

  private Transport open() {
    spark.conf().set("spark.kindling.simulateExecutors", "true");
    return PortTransport.open(
        spark.sparkContext(), FitConfig.of(spark, FitClock.SYSTEM), this::echo);
  }

  private static void assertAnswers(Transport.Address address, long worker) throws Exception {
    try (Transport.Connection connection = address.connect(worker, 1, false)) {
      CompletableFuture<DriverReply> answer = new CompletableFuture<>();
      connection.ask(new WorkerRequest.Leave(), answer::complete, answer::completeExceptionally);
      assertEquals(new DriverReply.Granted(worker), answer.get(30, TimeUnit.SECONDS));
    }
  }

  @Test
  void aWorkerThatCannotReachTheFitsPortGoesThroughSparks() throws Exception {
    try (Transport transport = open()) {
      assertAnswers(transport.address(), 1);
      ((PortTransport) transport).network.close();
      assertAnswers(transport.address(), 2);
    }
    assertEquals(List.of(true, false), throughPort);
  }

  @Test
  void neitherTheDriverNorAnExecutorServesAnotherFit() throws Exception {
    try (Transport own = open();
        Transport other = open();
        PeerPort peer = own.address().listen(this::echo);
        PeerPort stranger = other.address().listen(this::echo)) {
      CompletableFuture<DriverReply> answer = new CompletableFuture<>();
      stranger.ask(
          peer.address, new WorkerRequest.Leave(), answer::complete, answer::completeExceptionally);
      String message =
          assertThrows(ExecutionException.class, () -> answer.get(30, TimeUnit.SECONDS))
              .getMessage();
      assertTrue(message.contains("only the tasks of one fit"), message);
      PortAddress driver = ((PortTransport.DriverPort) own.address()).driver();
      try (Sockets guessing = new PlainSockets(new byte[16])) {
        message =
            assertThrows(IOException.class, () -> guessing.connect(driver, 1, 1)).getMessage();
        assertTrue(message.contains("has not admitted"), message);
      }
    }
    assertEquals(List.of(), throughPort);
  }

  @Test
  void portsFollowTheSettingAsSparksDo() throws IOException {
    try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      spark.conf().set("spark.kindling.port", taken.getLocalPort());
      try (Transport transport = open();
          PeerPort peer = transport.address().listen(this::echo)) {
        int ofDriver = ((PortTransport.DriverPort) transport.address()).driver().port();
        assertTrue(
            taken.getLocalPort() < ofDriver
                && ofDriver < peer.address.port()
                && peer.address.port() <= taken.getLocalPort() + 16);
      }
    }
  }

  @Test
  void withoutSocketsNobodyOpensAPort() {
    spark.conf().set("spark.kindling.socket", false);
    try (Transport transport = open()) {
      assertInstanceOf(RpcTransport.class, transport);
      assertNull(transport.address().listen(this::echo));
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void whatExecutorsSendEachOtherCanBeReadOnlyWithoutEncryption(boolean encrypted)
      throws Exception {
    SparkSession cluster =
        Sessions.shared(
            Map.of(
                "spark.kindling.simulateExecutors", "true",
                "spark.authenticate", "" + encrypted,
                "spark.network.crypto.enabled", "" + encrypted));
    float[] weights = {3.25f, -1.5f, 4.125f, 1e-3f};
    try (Transport transport =
            PortTransport.open(
                cluster.sparkContext(), FitConfig.of(cluster, FitClock.SYSTEM), this::echo);
        PeerPort owner =
            transport
                .address()
                .listen(
                    call ->
                        call.reply(
                            new DriverReply.WeightChunk(
                                new Payload.Shared(List.of(Tensor.of(weights))))));
        PeerPort other = transport.address().listen(this::echo);
        Relay relay = new Relay(owner.address.port())) {
      CompletableFuture<Long> bytes = new CompletableFuture<>();
      other.ask(
          new PortAddress("127.0.0.1", relay.port()),
          new WorkerRequest.Leave(),
          reply -> bytes.complete(((DriverReply.WeightChunk) reply).values().bytes()),
          bytes::completeExceptionally);
      assertEquals((long) weights.length * Float.BYTES, bytes.get(30, TimeUnit.SECONDS));
      assertEquals(!encrypted, relay.saw(weights));
      assertEquals(encrypted, ((PortTransport) transport).network instanceof SparkNetwork);
      assertAnswers(transport.address(), 1);
    }
  }
}
