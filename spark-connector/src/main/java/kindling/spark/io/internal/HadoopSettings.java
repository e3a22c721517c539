package kindling.spark.io.internal;

import org.apache.hadoop.conf.Configuration;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkContext$;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.classic.SparkSession;
import scala.Option;
import scala.Tuple2;

/** The Hadoop configuration that Spark itself would use here. It never starts Spark. */
final class HadoopSettings {
  private HadoopSettings() {}

  static Configuration current() {
    Option<SparkSession> session =
        SparkSession.getActiveSession().orElse(SparkSession::getDefaultSession);
    if (session.isDefined() && !session.get().sparkContext().isStopped()) {
      return session.get().sessionState().newHadoopConf();
    }
    Option<SparkContext> context = SparkContext$.MODULE$.getActive();
    if (context.isDefined()) {
      return context.get().hadoopConfiguration();
    }
    Configuration configuration = new Configuration();
    // An executor has no context, but has the application's settings.
    SparkEnv executor = SparkEnv.get();
    if (executor != null) {
      for (Tuple2<String, String> setting : executor.conf().getAllWithPrefix("spark.hadoop.")) {
        configuration.set(setting._1(), setting._2());
      }
    }
    return configuration;
  }
}
