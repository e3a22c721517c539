package kindling.spark.train.internal.transport;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import kindling.spark.Sessions;
import kindling.spark.train.internal.jobs.FitClock;
import kindling.spark.train.internal.jobs.FitConfig;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.WorkerRequest;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

class SocketTransportTest {
  @Test
  void aWorkerThatCannotReachTheFitsPortGoesThroughSparks() throws Exception {
    SparkSession spark = Sessions.shared();
    spark.conf().set("spark.kindling.simulateExecutors", "true");
    List<String> threads = new CopyOnWriteArrayList<>();
    Consumer<Transport.Call> echo =
        request -> {
          threads.add(Thread.currentThread().getName());
          request.reply(new DriverReply.Granted(request.worker()));
        };
    try (Transport transport =
        SocketTransport.open(spark.sparkContext(), FitConfig.of(spark, FitClock.SYSTEM), echo)) {
      for (long worker = 0; worker < 2; worker++) {
        try (Transport.Connection connection = transport.address().connect(worker, 1, false)) {
          CompletableFuture<DriverReply> answer = new CompletableFuture<>();
          connection.ask(
              new WorkerRequest.Ready(0), answer::complete, answer::completeExceptionally);
          assertEquals(new DriverReply.Granted(worker), answer.get(30, TimeUnit.SECONDS));
        }
        ((SocketTransport) transport).loop.close();
      }
    }
    assertEquals(List.of(true, false), threads.stream().map("kindling-socket"::equals).toList());
  }
}
