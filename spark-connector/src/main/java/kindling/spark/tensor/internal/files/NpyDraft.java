package kindling.spark.tensor.internal.files;

import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.Iterator;
import java.util.List;
import java.util.UUID;
import kindling.KindlingException;
import kindling.io.internal.Source;
import kindling.spark.io.internal.SparkPath;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/**
 * An npy file that is being written, in a hidden folder beside its final place. On a mounted disk,
 * tasks write their own ranges of one file. A Hadoop file has a single writer, so there each task
 * writes a part, and the parts are joined.
 */
public final class NpyDraft implements Closeable {
  /** The file that begins with the header. */
  private static final String START = "start";

  private final SparkSession spark;
  private final SparkPath target;
  private final SparkPath folder;
  private final byte[] header;
  private List<String> parts = List.of();

  private NpyDraft(SparkSession spark, SparkPath target, byte[] header) {
    this.spark = spark;
    this.target = target;
    this.header = header;
    Path path = new Path(target.path().getParent(), ".kindling-" + UUID.randomUUID() + ".parts");
    this.folder = new SparkPath(path.toString(), path, target.files());
  }

  /** Refuses a name that is taken, before any work is done. */
  public static NpyDraft begin(SparkSession spark, SparkPath target, byte[] header)
      throws IOException {
    if (target.files().exists(target.path())) {
      throw taken(target);
    }
    NpyDraft draft = new NpyDraft(spark, target, header);
    if (!draft.folder.child(START).createNew(header)) {
      throw taken(draft.folder);
    }
    return draft;
  }

  private static KindlingException taken(SparkPath path) {
    return new KindlingException(
        "saveNpy: " + path + " exists already; delete it, or use another name");
  }

  /** Runs the job. Each block is consecutive elements, and the RDD has them in order. */
  public void write(JavaPairRDD<BlockIndex, Tensor> blocks, Grid grid) {
    SharedPath shared = new SharedPath(spark, folder);
    long offset = header.length;
    if (folder.isLocal()) {
      blocks.foreachPartition(run -> writeInPlace(requireShared(shared), offset, grid, run));
    } else if (grid.blocks() > 0) {
      parts =
          blocks
              .mapPartitions(run -> List.of(writePart(requireShared(shared), run)).iterator())
              .collect();
    }
  }

  private static SparkPath requireShared(SharedPath shared) throws IOException {
    SparkPath folder = shared.open();
    if (!folder.files().exists(folder.child(START).path())) {
      throw new KindlingException(
          "saveNpy: an executor cannot see "
              + folder
              + "; give a place that the driver and every executor share");
    }
    return folder;
  }

  private static void writeInPlace(
      SparkPath folder, long offset, Grid grid, Iterator<Tuple2<BlockIndex, Tensor>> run)
      throws IOException {
    try (FileChannel file =
        FileChannel.open(folder.child(START).localFile().toPath(), StandardOpenOption.WRITE)) {
      OutputStream out = Channels.newOutputStream(file);
      while (run.hasNext()) {
        Tuple2<BlockIndex, Tensor> block = run.next();
        file.position(offset + grid.firstElement(block._1()) * block._2().dtype().bytes());
        RawBytes.write(block._2(), out);
      }
      file.force(true);
    }
  }

  /** Each attempt of a task has a file of its own, and only a finished one reports its name. */
  private static String writePart(SparkPath folder, Iterator<Tuple2<BlockIndex, Tensor>> run)
      throws IOException {
    String name = "part-" + UUID.randomUUID();
    try (OutputStream out = folder.files().create(folder.child(name).path(), false)) {
      while (run.hasNext()) {
        RawBytes.write(run.next()._2(), out);
      }
    }
    return name;
  }

  /** Gives the file its name, if it has this many bytes after its header. */
  public void publish(long dataBytes) throws IOException {
    SparkPath whole =
        parts.isEmpty() ? folder.child(START) : FileJoin.join(spark, folder, START, parts);
    long expected = header.length + dataBytes;
    // Opened, because a client of NFS may otherwise report the length that it saw last.
    try (Source written =
        whole.location().open().orElseThrow(() -> new IOException(whole + " is gone"))) {
      if (written.length() != expected) {
        throw new IOException("the tasks wrote " + written.length() + " bytes, not " + expected);
      }
    }
    if (target.isLocal()) {
      link(whole);
    } else if (target.files().exists(target.path())) {
      throw taken(target);
    } else if (!target.files().rename(whole.path(), target.path())) {
      throw new IOException("the file system refused to rename " + whole + " to " + target);
    }
  }

  /** A new link cannot replace a file that appeared meanwhile, which a rename would. */
  private void link(SparkPath whole) throws IOException {
    try {
      Files.createLink(target.localFile().toPath(), whole.localFile().toPath());
    } catch (FileAlreadyExistsException e) {
      throw taken(target);
    } catch (FileSystemException | UnsupportedOperationException e) {
      // Some disks have no links.
      Files.move(whole.localFile().toPath(), target.localFile().toPath());
    }
  }

  @Override
  public void close() throws IOException {
    // A cancelled save must tidy up too, and a store may refuse an interrupted thread.
    boolean interrupted = Thread.interrupted();
    try {
      folder.files().delete(folder.path(), true);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
