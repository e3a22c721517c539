package kindling.benchmarks;

import java.lang.management.ManagementFactory;
import java.util.function.Consumer;
import kindling.tensor.Tensor;
import org.apache.spark.SparkConf;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.sql.SparkSession;
import picocli.CommandLine.Option;

/** The Spark that a workload runs on: Kryo on, and otherwise Spark's defaults. */
final class Cluster {
  @Option(
      names = "--master",
      paramLabel = "MASTER",
      description = "Spark's master. Default: ${DEFAULT-VALUE}.")
  String master = "local[2]";

  /** Starts Spark for {@code work}, and notes in the result which Spark it was. */
  void run(Result result, Consumer<SparkSession> work) {
    SparkConf conf =
        new SparkConf()
            .setMaster(master)
            .setAppName("kindling bench")
            .set("spark.serializer", KryoSerializer.class.getName())
            .setIfMissing("spark.ui.enabled", "false")
            .setJars(new String[] {jarOf(Tensor.class), jarOf(Cluster.class)});
    if (master.startsWith("local")) {
      conf.setIfMissing("spark.driver.host", "127.0.0.1");
    }
    SparkSession spark = SparkSession.builder().config(conf).getOrCreate();
    try {
      result.add("spark", spark.version()).add("master", master);
      work.accept(spark);
    } finally {
      spark.stop();
    }
  }

  /** A URL: Spark's {@code jarOfClass} gives an escaped path, which Spark itself cannot open. */
  private static String jarOf(Class<?> type) {
    return type.getProtectionDomain().getCodeSource().getLocation().toString();
  }

  static double secondsSinceLaunch() {
    return ManagementFactory.getRuntimeMXBean().getUptime() / 1e3;
  }
}
