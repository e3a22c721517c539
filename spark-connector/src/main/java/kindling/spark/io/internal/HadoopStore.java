package kindling.spark.io.internal;

import java.util.Optional;
import kindling.io.internal.Location;
import kindling.io.internal.Store;

/**
 * Serves every scheme that has a Hadoop file system. It names no class of Spark or Hadoop, because
 * the one jar also runs without them.
 */
public final class HadoopStore implements Store {
  @Override
  public Optional<Location> locate(String scheme, String uri) {
    try {
      Class.forName("org.apache.spark.SparkContext", false, HadoopStore.class.getClassLoader());
    } catch (ClassNotFoundException e) {
      return Optional.empty();
    }
    return HadoopLocation.find(uri);
  }
}
