package kindling.spark.tensor.internal.conversions;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.UUID;
import kindling.KindlingException;
import kindling.io.internal.Source;
import kindling.spark.io.internal.SparkPath;

/**
 * A file that reserves a folder for one save, and holds that save's id. A task that can read it
 * also knows that it shares the folder with the driver.
 */
record SaveLock(SparkPath folder, String id) implements AutoCloseable {
  private static final String FILE = "_saving";

  static SaveLock take(SparkPath folder) throws IOException {
    SaveLock lock = new SaveLock(folder, UUID.randomUUID().toString());
    SparkPath file = folder.child(FILE);
    if (!file.createNew(lock.id.getBytes(UTF_8))) {
      throw new KindlingException(
          "save: another save is writing to "
              + folder
              + "; use another folder, or delete "
              + file
              + " if that save was killed");
    }
    return lock;
  }

  void requireHeld() throws IOException {
    if (!isHeld()) {
      throw new KindlingException(
          "save: "
              + folder.child(FILE)
              + " is not this save's, or an executor cannot see it; give a folder that the driver and every executor share, and that no other save writes to");
    }
  }

  private boolean isHeld() throws IOException {
    try (Source source = folder.child(FILE).location().open().orElse(null)) {
      return source != null
          && id.equals(new String(source.stream().readNBytes(id.length()), UTF_8));
    }
  }

  @Override
  public void close() throws IOException {
    // A cancelled save must free the folder too, and no file opens on an interrupted thread.
    boolean interrupted = Thread.interrupted();
    try {
      if (isHeld()) {
        folder.files().delete(folder.child(FILE).path(), false);
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
