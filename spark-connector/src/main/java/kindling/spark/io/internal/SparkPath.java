package kindling.spark.io.internal;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import kindling.KindlingException;
import kindling.io.internal.Location;
import kindling.io.internal.Source;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;

/**
 * A path under Spark's rule: with no scheme it is on the default file system, and a percent sign is
 * an ordinary character. {@link Location#of(String)} takes the first for local, and decodes
 * escapes.
 *
 * @param given the user's text, for messages
 * @param path absolute, with its scheme
 */
public record SparkPath(String given, Path path, FileSystem files) {
  /** With the Hadoop settings that the session's own readers get. */
  public static SparkPath of(String text, SparkSession spark) {
    return of(text, spark.sessionState().newHadoopConf());
  }

  public static SparkPath of(String text, Configuration hadoop) {
    if (text.isBlank()) {
      throw new KindlingException("the path is empty; \".\" is the current folder");
    }
    try {
      // Hadoop would take the start of "run:1" for a scheme.
      Path path =
          Location.schemeOf(text).isPresent() || !text.contains(":")
              ? new Path(text)
              : new Path(null, null, text);
      FileSystem files =
          HadoopLocation.filesOf(path, hadoop)
              .orElseThrow(
                  () ->
                      new KindlingException(
                          text
                              + ": no file system serves the scheme \""
                              + Location.schemeOf(text)
                                  .orElseGet(() -> FileSystem.getDefaultUri(hadoop).getScheme())
                              + "\"; put Hadoop's library for it on the class path"));
      return new SparkPath(text, files.makeQualified(path), files);
    } catch (IllegalArgumentException e) {
      throw new KindlingException(
          "\"" + text + "\" is not a usable path or URI: " + e.getMessage(), e);
    }
  }

  public SparkPath child(String name) {
    return new SparkPath(
        given + (given.endsWith("/") ? "" : "/") + name,
        new Path(path, new Path(null, null, name)),
        files);
  }

  public boolean isLocal() {
    return "file".equals(path.toUri().getScheme());
  }

  public File localFile() {
    return new File(path.toUri().getPath());
  }

  /**
   * The text that means this place to {@link Location#of(String)}, and so to a network's methods.
   */
  public String locationText() {
    if (!isLocal()) {
      return path.toString();
    }
    return Location.schemeOf(given).isEmpty() ? given : localFile().getPath();
  }

  public Location location() {
    return isLocal() ? Location.of(locationText()) : new HadoopLocation(files, path);
  }

  /** Writes a file that does not exist yet, and returns false if it does. */
  public boolean createNew(byte[] content) throws IOException {
    OutputStream created;
    try {
      created = isLocal() ? createLocalFile() : files.create(path, false);
    } catch (IOException e) {
      // Each store has its own exception for a name that is taken.
      if (files.exists(path)) {
        return false;
      }
      throw e;
    }
    try (created) {
      created.write(content);
    } catch (IOException e) {
      files.delete(path, false);
      throw e;
    }
    return true;
  }

  /** Hadoop's local file system looks first and then creates, so two callers could both succeed. */
  private OutputStream createLocalFile() throws IOException {
    files.mkdirs(path.getParent());
    return Files.newOutputStream(localFile().toPath(), StandardOpenOption.CREATE_NEW);
  }

  /**
   * Stops a user who means the driver's disk, where that has the file and this place does not.
   *
   * @param file a name in this folder, or the empty string for this path itself
   * @param what the file's content, such as "a checkpoint"
   */
  public void refuseIfOnlyLocal(String file, String what) {
    if (!Location.schemeOf(given).orElse("file").equals("file")) {
      return;
    }
    File local;
    try {
      local = new File(Location.of(given).toString()).getAbsoluteFile();
    } catch (KindlingException e) {
      // No local file has this name.
      return;
    }
    SparkPath wanted = file.isEmpty() ? this : child(file);
    try {
      if (new File(local, file).exists() && !files.exists(wanted.path) && !wanted.opens()) {
        throw new KindlingException(
            given
                + " means "
                + path
                + ", as it does to Spark, but only the driver's own disk has "
                + what
                + "; write file:"
                + local
                + " to use that"
                + (isLocal() ? "" : ", or " + path + " to pass it over"));
      }
    } catch (IOException e) {
      throw new KindlingException("cannot read " + wanted.path + ": " + e, e);
    }
  }

  /** Unlike Hadoop's test, this finds a file whose replacement was cut short. */
  public boolean opens() throws IOException {
    try (Source source = location().open().orElse(null)) {
      return source != null;
    }
  }

  @Override
  public String toString() {
    return locationText();
  }
}
