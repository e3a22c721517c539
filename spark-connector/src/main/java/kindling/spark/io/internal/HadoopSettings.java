package kindling.spark.io.internal;

import org.apache.hadoop.conf.Configuration;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkContext$;
import org.apache.spark.SparkEnv;
import org.apache.spark.deploy.SparkHadoopUtil;
import org.apache.spark.sql.classic.SparkSession;
import scala.Option;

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
    // An executor has no context, but has the application's settings.
    SparkEnv executor = SparkEnv.get();
    return executor == null
        ? new Configuration()
        : SparkHadoopUtil.get().newConfiguration(executor.conf());
  }
}
