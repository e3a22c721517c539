package kindling.spark;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.spi.ToolProvider;
import kindling.spark.io.internal.BucketFileSystem;
import kindling.spark.tensor.KindlingRegistrator;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/**
 * Spark sessions for tests: on the loopback address, with no UI. Most tests take a {@link #shared}
 * one, and leave it open. One from any other method is the caller's to close.
 */
public final class Sessions {
  /** The setting that turns Kryo on. */
  public static final Map<String, String> KRYO =
      Map.of("spark.serializer", "org.apache.spark.serializer.KryoSerializer");

  /** Kryo, which refuses whatever is not registered. */
  public static final Map<String, String> STRICT_KRYO =
      Map.of(
          "spark.serializer", "org.apache.spark.serializer.KryoSerializer",
          "spark.kryo.registrationRequired", "true",
          "spark.kryo.registrator", KindlingRegistrator.class.getName());

  /**
   * For a JVM that lives for seconds, in which the optimizing compiler costs more than it gains.
   * Vector kernels are very slow under it, so such a JVM must compute little.
   */
  public static final String QUICK_START = "-XX:TieredStopAtLevel=1";

  private static final String TWO_EXECUTORS = "local-cluster[2,1,1024]";

  private static SparkSession shared;
  private static Map<String, String> sharedSettings;

  private Sessions() {}

  /** With Java serialization. */
  public static SparkSession shared() {
    return shared(Map.of());
  }

  /**
   * A new session on {@code local[2]}, with no cached data and no job group. Its SparkContext is
   * that of the last call, if that had the same settings.
   */
  public static SparkSession shared(Map<String, String> settings) {
    if (shared == null || shared.sparkContext().isStopped() || !settings.equals(sharedSettings)) {
      shared = of("local[2]", settings);
      sharedSettings = settings;
    }
    shared.catalog().clearCache();
    JavaSparkContext context = JavaSparkContext.fromSparkContext(shared.sparkContext());
    context.getPersistentRDDs().values().forEach(rdd -> rdd.unpersist(true));
    context.clearJobGroup();
    SparkSession session = shared.newSession();
    SparkSession.setActiveSession(session);
    SparkSession.setDefaultSession(session);
    return session;
  }

  /** For a test that starts Spark by other means, or needs none to be running. */
  public static void stopShared() {
    if (shared != null) {
      shared.stop();
      shared = null;
    }
  }

  public static SparkSession of(String master) {
    return of(master, Map.of());
  }

  public static SparkSession of(String master, Map<String, String> settings) {
    stopShared();
    // getOrCreate would hand back a leaked session, whatever its master and settings.
    if (SparkSession.getDefaultSession().exists(open -> !open.sparkContext().isStopped())) {
      throw new IllegalStateException("an earlier test left its SparkSession open");
    }
    return SparkSession.builder().config(conf(master, settings)).getOrCreate();
  }

  /**
   * Two executor JVMs of one core each, which get Kindling only through {@code spark.jars}. For
   * tests named {@code *IT}, which run once the jar is built. The executors' logs are under {@code
   * target/spark-home/work}.
   */
  public static SparkSession cluster(Map<String, String> settings) {
    return cluster(jar().toUri().toString(), settings);
  }

  /** As {@link #cluster}, with a second jar for a test's own lambdas, layers and losses. */
  public static SparkSession clusterWithTestClasses(Map<String, String> settings) {
    return cluster(jarsWithTestClasses(), settings);
  }

  /** A value for {@code spark.jars}. */
  public static String jarsWithTestClasses() {
    return jar().toUri() + "," + testJar().toUri();
  }

  /** Makes {@code SPARK_HOME} a place from which Spark starts executors. */
  public static void prepareHome() {
    // Spark starts no executor without these two; its jars come through SPARK_DIST_CLASSPATH.
    Path home = Path.of(System.getenv("SPARK_HOME"));
    try {
      Files.createDirectories(home.resolve("jars"));
      Files.writeString(home.resolve("RELEASE"), "");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static SparkSession cluster(String jars, Map<String, String> settings) {
    prepareHome();
    Map<String, String> all = new HashMap<>(settings);
    all.put("spark.jars", jars);
    all.put("spark.executor.extraJavaOptions", QUICK_START);
    return of(TWO_EXECUTORS, all);
  }

  /** The one jar. */
  public static Path jar() {
    return Path.of(
        Objects.requireNonNull(
            System.getProperty("kindling.jar"), "name this test *IT, and run it with mvn verify"));
  }

  private static Path testJar() {
    Path packed = jar().resolveSibling("test-classes.jar");
    String classes = jar().resolveSibling("test-classes").toString();
    int status =
        ToolProvider.findFirst("jar")
            .orElseThrow()
            .run(System.out, System.err, "cf", packed.toString(), "-C", classes, "kindling");
    if (status != 0) {
      throw new IllegalStateException("could not pack " + classes);
    }
    return packed;
  }

  public static SparkConf conf(String master, Map<String, String> settings) {
    SparkConf conf =
        new SparkConf()
            .setMaster(master)
            .setAppName("kindling-test")
            .set("spark.driver.host", "127.0.0.1")
            .set("spark.driver.bindAddress", "127.0.0.1")
            .set("spark.ui.enabled", "false")
            .set("spark.sql.shuffle.partitions", "4")
            .set("spark.hadoop.fs.bucket.impl", BucketFileSystem.class.getName())
            .set("spark.hadoop.fs.bucket.impl.disable.cache", "true");
    settings.forEach(conf::set);
    return conf;
  }
}
