package kindling.spark.cluster;

import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Optional;
import kindling.spark.train.LinkCutter;
import org.apache.spark.TaskContext;

/**
 * A place in the user's code at which a test can hold one task, whatever JVM it is in, and see
 * which tasks came by. Files in a folder are its only state.
 */
record Tripwire(String folder) implements Serializable {
  /** A task that came by. */
  record Visit(long pid, long task) {}

  static Tripwire in(Path folder) {
    try {
      return new Tripwire(Files.createDirectories(folder).toString());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Called by the code under watch. Outside a task it does nothing. */
  void pass() {
    TaskContext task = TaskContext.get();
    if (task == null) {
      return;
    }
    long pid = ProcessHandle.current().pid();
    append("visits", pid + " " + task.taskAttemptId() + "\n");
    if (file("armed").toFile().renameTo(file("tripped").toFile())) {
      append("holder", pid + " " + task.taskAttemptId() + "\n");
      Waits.until("the test releases this task", () -> Files.exists(file("released")));
      if (Files.exists(file("cut")) && LinkCutter.cut(Files.exists(file("silently")))) {
        append("was-cut", "");
      }
      append("left", "");
    }
  }

  /** The next task to come is held. A wire holds one task in its life. */
  void arm() {
    append("armed", "");
  }

  Optional<Visit> holder() {
    return read("holder").stream().findFirst();
  }

  void release() {
    append("released", "");
  }

  /** On its release, the holder will break a link from its executor to another, if there is one. */
  void cutLink(boolean silently) {
    if (silently) {
      append("silently", "");
    }
    append("cut", "");
  }

  boolean hasCutLink() {
    return Files.exists(file("was-cut"));
  }

  boolean holderHasLeft() {
    return Files.exists(file("left"));
  }

  /** In the order of their coming. */
  List<Visit> visits() {
    return read("visits");
  }

  private Path file(String name) {
    return Path.of(folder, name);
  }

  private void append(String name, String text) {
    try {
      Files.writeString(file(name), text, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private List<Visit> read(String name) {
    try {
      String text = Files.exists(file(name)) ? Files.readString(file(name)) : "";
      return text.substring(0, text.lastIndexOf('\n') + 1)
          .lines()
          .map(line -> line.split(" ", 2))
          .map(words -> new Visit(Long.parseLong(words[0]), Long.parseLong(words[1])))
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
