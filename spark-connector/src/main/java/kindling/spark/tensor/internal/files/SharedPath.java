package kindling.spark.tensor.internal.files;

import java.io.Serializable;
import kindling.spark.io.internal.SparkPath;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.SerializableConfiguration;

/** A path as tasks get it: absolute, and with the Hadoop settings of the driver's session. */
public final class SharedPath implements Serializable {
  private static final long serialVersionUID = 1;

  private final String uri;
  private final Broadcast<SerializableConfiguration> hadoop;

  public SharedPath(SparkSession spark, SparkPath path) {
    uri = path.path().toString();
    hadoop =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .broadcast(new SerializableConfiguration(spark.sessionState().newHadoopConf()));
  }

  public SparkPath open() {
    return SparkPath.of(uri, hadoop.value().value());
  }
}
