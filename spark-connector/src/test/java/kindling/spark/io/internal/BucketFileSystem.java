package kindling.spark.io.internal;

import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.util.Progressable;

/**
 * An object store on local disk, under the scheme {@code bucket}: a rename is a copy and a delete,
 * and refuses to replace a file. Its writer can be made to die.
 */
public final class BucketFileSystem extends RawLocalFileSystem {
  /** How many more changes succeed. After them none does, not even a clean-up. */
  static volatile int changesLeft = Integer.MAX_VALUE;

  /** Runs once, between a reader's look at the weights and its opening them. */
  static volatile Runnable beforeOpeningWeights = () -> {};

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
    Files.write(file, new byte[0]);
    change();
    return new FSDataOutputStream(Files.newOutputStream(file), null);
  }

  @Override
  public boolean rename(Path from, Path to) throws IOException {
    if (pathToFile(to).exists()) {
      return false;
    }
    change();
    Files.copy(pathToFile(from).toPath(), pathToFile(to).toPath());
    return delete(from, false);
  }

  @Override
  public boolean delete(Path path, boolean recursive) throws IOException {
    change();
    return super.delete(path, recursive);
  }
}
