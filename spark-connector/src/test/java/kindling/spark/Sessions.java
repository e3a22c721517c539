package kindling.spark;

import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.SparkSession;

/** Spark sessions for tests: on the loopback address, with no UI. The caller closes them. */
public final class Sessions {
  /** The setting that turns Kryo on. */
  public static final Map<String, String> KRYO =
      Map.of("spark.serializer", "org.apache.spark.serializer.KryoSerializer");

  private Sessions() {}

  public static SparkSession of(String master) {
    return of(master, Map.of());
  }

  public static SparkSession of(String master, Map<String, String> settings) {
    // getOrCreate would hand back a leaked session, whatever its master and settings.
    if (SparkSession.getDefaultSession().exists(open -> !open.sparkContext().isStopped())) {
      throw new IllegalStateException("an earlier test left its SparkSession open");
    }
    return SparkSession.builder().config(conf(master, settings)).getOrCreate();
  }

  public static SparkConf conf(String master, Map<String, String> settings) {
    SparkConf conf =
        new SparkConf()
            .setMaster(master)
            .setAppName("kindling-test")
            .set("spark.driver.host", "127.0.0.1")
            .set("spark.driver.bindAddress", "127.0.0.1")
            .set("spark.ui.enabled", "false")
            .set("spark.sql.shuffle.partitions", "4");
    settings.forEach(conf::set);
    return conf;
  }
}
