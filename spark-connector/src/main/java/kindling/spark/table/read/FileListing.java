package kindling.spark.table.read;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import kindling.DataException;
import kindling.spark.io.internal.SparkPath;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.spark.util.SerializableConfiguration;

/**
 * A file, or a folder's files in the order of their names.
 *
 * @param partitioned whether files lie in folders such as year=2024
 * @param settings the Hadoop settings that these files need, beyond the session's
 */
record FileListing(
    String location,
    Path root,
    List<DataFile.Stored> files,
    boolean partitioned,
    Map<String, String> settings) {
  private static final int DEEPEST = 20;

  /** Hadoop fails to name the checksum file of a local file with a colon in its name. */
  private static final Map<String, String> NO_CHECKSUMS =
      Map.of(
          "fs.file.impl", RawLocalFileSystem.class.getName(), "fs.file.impl.disable.cache", "true");

  /** Lists a file or a folder. It changes and keeps {@code hadoop}, so pass a copy. */
  static FileListing of(String location, Configuration hadoop) {
    if (location.isEmpty()) {
      throw new DataException("the table's path is empty; give a file, a folder or a Hadoop URI");
    }
    SerializableConfiguration shared = new SerializableConfiguration(hadoop);
    SparkPath place = SparkPath.of(location, hadoop);
    try {
      FileSystem store = place.files();
      FileStatus status = store.getFileStatus(place.path());
      List<DataFile.Stored> files = new ArrayList<>();
      boolean partitioned = collect(store, status, location, 0, shared, files);
      if (files.isEmpty()) {
        // Refuse without opening it: a pipe also has length 0, and opening one may block for
        // ever.
        throw new DataException(
            location
                + (status.isDirectory()
                    ? " holds no file with anything in it"
                    : " is empty or a pipe; it needs rows"));
      }
      boolean colons =
          files.stream().anyMatch(file -> new Path(file.uri()).getName().contains(":"));
      Map<String, String> settings =
          colons && store instanceof LocalFileSystem ? NO_CHECKSUMS : Map.of();
      settings.forEach(hadoop::set);
      return new FileListing(location, status.getPath(), files, partitioned, settings);
    } catch (FileNotFoundException e) {
      place.refuseIfOnlyLocal("", "such a file or folder");
      throw new DataException(location + ": no such file or folder can be read", e);
    } catch (IOException | IllegalArgumentException e) {
      throw DataFile.unreadable(location, e);
    }
  }

  /** Returns whether the entry holds folders. */
  private static boolean collect(
      FileSystem store,
      FileStatus entry,
      String name,
      int depth,
      SerializableConfiguration hadoop,
      List<DataFile.Stored> files)
      throws IOException {
    if (!entry.isDirectory()) {
      if (entry.getLen() > 0) {
        files.add(new DataFile.Stored(name, entry.getPath().toUri(), hadoop));
      }
      return false;
    }
    if (depth > DEEPEST || (depth > 0 && !entry.getPath().getName().contains("="))) {
      throw new DataException(name + " is a folder in a folder; name a folder of files only");
    }
    FileStatus[] children =
        store.listStatus(entry.getPath(), path -> !path.getName().matches("\\..*|_[^=]*"));
    List<FileStatus> sorted = new ArrayList<>(List.of(children));
    sorted.sort(Comparator.comparing(child -> child.getPath().getName()));
    for (FileStatus child : sorted) {
      String childName = name + (name.endsWith("/") ? "" : "/") + child.getPath().getName();
      collect(store, child, childName, depth + 1, hadoop, files);
    }
    return sorted.stream().anyMatch(FileStatus::isDirectory);
  }

  /** The format that the files' extensions show, or else the folder's. All files must agree. */
  FileFormat format() {
    FileFormat found = null;
    for (DataFile.Stored file : files) {
      Optional<FileFormat> named =
          FileFormat.ofFile(file.name()).or(() -> FileFormat.ofFile(root.getName()));
      if (named.isEmpty()) {
        throw new DataException(
            file.name() + ": the name does not show the format; give --format " + FileFormat.NAMES);
      }
      if (found != null && found != named.get()) {
        throw new DataException(
            location
                + " holds both "
                + found
                + " and "
                + named.get()
                + " files; move one kind out, or give --format if they are all alike");
      }
      found = named.get();
    }
    return Objects.requireNonNull(found);
  }
}
