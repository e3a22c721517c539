package kindling.spark.io.internal;

import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.fs.CommonPathCapabilities;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.Progressable;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.SparkSession;

/**
 * An object store on local disk, under the scheme {@code bucket}: a rename is a copy and a delete,
 * and refuses to replace a file. Its writer can be made to die. These Hadoop settings change it:
 *
 * <ul>
 *   <li>{@code bucket.root}: the local folder that holds it, by default the root
 *   <li>{@code bucket.taskRoot}: the same for tasks, as if each executor had its own disk
 *   <li>{@code bucket.room}: the largest file that fits
 *   <li>{@code bucket.keepsFolders}: deleting a folder deletes only its files, as in SeaweedFS
 *   <li>{@code bucket.concatenates}: it joins files by itself, as HDFS does
 * </ul>
 */
public final class BucketFileSystem extends RawLocalFileSystem {
  /** How many more changes succeed. After them none does, not even a clean-up. */
  public static volatile int changesLeft = Integer.MAX_VALUE;

  /** Runs once, between a reader's look at the weights and its opening them. */
  static volatile Runnable beforeOpeningWeights = () -> {};

  /** Runs once, just before the weights are deleted. */
  static volatile Runnable beforeDeletingWeights = () -> {};

  /** Serves the scheme through settings of the session alone, until the result is closed. */
  public static AutoCloseable mount(SparkSession spark, Map<String, Object> settings) {
    Map<String, Object> all = new HashMap<>(settings);
    all.put("fs.bucket.impl", BucketFileSystem.class.getName());
    all.put("fs.bucket.impl.disable.cache", true);
    all.forEach((key, value) -> spark.conf().set(key, value.toString()));
    return () -> all.keySet().forEach(spark.conf()::unset);
  }

  @Override
  public File pathToFile(Path path) {
    String root = getConf().get("bucket.root", "/");
    return new File(
        TaskContext.get() == null ? root : getConf().get("bucket.taskRoot", root),
        super.pathToFile(path).getPath());
  }

  @Override
  public boolean hasPathCapability(Path path, String capability) throws IOException {
    return capability.equals(CommonPathCapabilities.FS_CONCAT)
        ? getConf().getBoolean("bucket.concatenates", false)
        : super.hasPathCapability(path, capability);
  }

  /** The real one starts a process. */
  @Override
  public void setPermission(Path path, FsPermission permission) {}

  private static synchronized void change() throws IOException {
    if (changesLeft == 0) {
      throw new IOException("the writer died");
    }
    changesLeft--;
  }

  @Override
  public URI getUri() {
    return URI.create("bucket:///");
  }

  @Override
  public FileStatus getFileStatus(Path path) throws IOException {
    File file = pathToFile(path);
    if (!file.exists()) {
      throw new FileNotFoundException(path.toString());
    }
    return new FileStatus(file.length(), file.isDirectory(), 1, 1 << 20, file.lastModified(), path);
  }

  @Override
  public FSDataInputStream open(Path path, int bufferSize) throws IOException {
    if (path.getName().equals("weights.safetensors")) {
      Runnable hook = beforeOpeningWeights;
      beforeOpeningWeights = () -> {};
      hook.run();
    }
    return super.open(path, bufferSize);
  }

  @Override
  public FSDataOutputStream create(
      Path path,
      boolean overwrite,
      int bufferSize,
      short replication,
      long blockSize,
      Progressable progress)
      throws IOException {
    change();
    java.nio.file.Path file = pathToFile(path).toPath();
    Files.createDirectories(file.getParent());
    Files.write(
        file,
        new byte[0],
        overwrite ? new OpenOption[0] : new OpenOption[] {StandardOpenOption.CREATE_NEW});
    change();
    long room = getConf().getLong("bucket.room", Long.MAX_VALUE);
    return new FSDataOutputStream(Files.newOutputStream(file), null) {
      /** As a remote store does, it refuses the bytes only now. */
      @Override
      public void close() throws IOException {
        super.close();
        if (getPos() > room) {
          throw new IOException("No space left on device");
        }
      }
    };
  }

  @Override
  public boolean rename(Path from, Path to) throws IOException {
    if (pathToFile(to).exists()) {
      return false;
    }
    change();
    if (pathToFile(from).isDirectory()) {
      return pathToFile(from).renameTo(pathToFile(to));
    }
    Files.copy(pathToFile(from).toPath(), pathToFile(to).toPath());
    return delete(from, false);
  }

  @Override
  public boolean delete(Path path, boolean recursive) throws IOException {
    if (path.getName().equals("weights.safetensors")) {
      Runnable hook = beforeDeletingWeights;
      beforeDeletingWeights = () -> {};
      hook.run();
    }
    change();
    if (getConf().getBoolean("bucket.keepsFolders", false) && pathToFile(path).isDirectory()) {
      for (FileStatus entry : listStatus(path)) {
        delete(entry.getPath(), true);
      }
      return true;
    }
    return super.delete(path, recursive);
  }
}
