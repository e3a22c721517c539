package kindling.spark.deploy;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/**
 * HDFS and YARN on 127.0.0.1, for {@code bin/check-hadoop}. Each container is a process of its own.
 * Only the lint profile compiles this module, so that the build needs none of Hadoop's servers.
 */
public final class MiniHadoop {
  private static final int START_MILLIS = 60_000;

  private MiniHadoop() {}

  /**
   * Takes a folder for its files and one for the clients' settings. Prints "ready", and runs until
   * it is signalled.
   */
  public static void main(String[] args) {
    Runtime.getRuntime().addShutdownHook(new Thread(MiniHadoop::killContainers));
    try {
      start(args[0], Path.of(args[1]));
      System.out.println("ready");
      Thread.currentThread().join();
    } catch (Throwable failure) {
      failure.printStackTrace();
      // The servers that did start would keep the JVM alive.
      System.exit(1);
    }
  }

  private static void start(String folder, Path clients) throws Exception {
    System.setProperty("test.build.data", folder);
    Configuration settings = settings(folder);
    new MiniDFSCluster.Builder(settings).build().waitActive();
    MiniYARNCluster yarn = new MiniYARNCluster("yarn", 1, 1, 1);
    yarn.init(settings);
    yarn.start();
    if (!yarn.waitForNodeManagersToConnect(START_MILLIS)) {
      throw new IllegalStateException("the node manager did not reach the resource manager");
    }
    write(clients.resolve("core-site.xml"), settings, "fs.defaultFS", "dfs.replication");
    write(
        clients.resolve("yarn-site.xml"),
        yarn.getConfig(),
        YarnConfiguration.RM_ADDRESS,
        YarnConfiguration.RM_SCHEDULER_ADDRESS,
        YarnConfiguration.RM_WEBAPP_ADDRESS);
  }

  /** An orderly stop of YARN takes 20 seconds, and nothing here is worth keeping. */
  private static void killContainers() {
    ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
  }

  private static Configuration settings(String folder) {
    Configuration settings = new YarnConfiguration();
    settings.set("hadoop.tmp.dir", folder);
    settings.set("yarn.resourcemanager.hostname", "127.0.0.1");
    settings.set("yarn.resourcemanager.bind-host", "127.0.0.1");
    settings.set("yarn.nodemanager.hostname", "127.0.0.1");
    settings.set("yarn.nodemanager.bind-host", "127.0.0.1");
    // Containers get these variables from the node manager.
    settings.set(
        "yarn.nodemanager.env-whitelist", "JAVA_HOME,PATH,LANG,JDK_JAVA_OPTIONS,SPARK_LOCAL_IP");
    // By default a disk that is 90% full takes the node out of service.
    settings.setBoolean("yarn.nodemanager.disk-health-checker.enable", false);
    // By default drivers get a tenth of the memory.
    settings.setDouble("yarn.scheduler.capacity.maximum-am-resource-percent", 1);
    settings.set("yarn.scheduler.capacity.root.queues", "default");
    settings.setInt("yarn.scheduler.capacity.root.default.capacity", 100);
    settings.setInt("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", 100);
    settings.setInt("yarn.minicluster.yarn.nodemanager.resource.memory-mb", 8192);
    return settings;
  }

  private static void write(Path file, Configuration server, String... keys) throws IOException {
    Configuration client = new Configuration(false);
    for (String key : keys) {
      client.set(key, server.get(key));
    }
    try (OutputStream out = Files.newOutputStream(file)) {
      client.writeXml(out);
    }
  }
}
