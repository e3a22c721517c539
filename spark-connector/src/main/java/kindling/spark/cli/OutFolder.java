package kindling.spark.cli;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import kindling.KindlingException;
import kindling.io.internal.Location;
import kindling.nn.Network;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Where the model goes. It is tried before training, so that no fit is lost to a typing error. */
record OutFolder(String location, boolean force, Configuration conf) {
  /** Leaves the store as it was. */
  void check() {
    try {
      Path folder = path();
      FileSystem store = folder.getFileSystem(conf);
      List<Path> missing = new ArrayList<>();
      Path existing = folder;
      while (!existing.isRoot() && !store.exists(existing)) {
        missing.add(existing);
        existing = existing.getParent();
      }
      if (!store.getFileStatus(existing).isDirectory()) {
        throw refusal(Wording.quoted(existing.getName()) + " is a file; give a folder");
      }
      if (missing.isEmpty() && !force && store.listStatus(folder).length > 0) {
        throw refusal("the folder is not empty; give another, or --force to replace its model");
      }
      Path probe = new Path(folder, ".kindling-" + UUID.randomUUID());
      try {
        store.create(probe, false).close();
        store.delete(probe, false);
      } finally {
        for (Path made : missing) {
          store.delete(made, false);
        }
      }
    } catch (IOException | IllegalArgumentException e) {
      throw new KindlingException("--out " + location + " cannot be written: " + e.getMessage(), e);
    }
  }

  /** The folder that {@link Network#save(String)} will take the text for. */
  private Path path() {
    String place = Location.of(location).toString();
    return place.contains(":/") ? new Path(place) : new Path(new File(place).toURI());
  }

  /** Checks again: another run may have saved here in the meantime. */
  void save(Network network) {
    check();
    network.save(location);
  }

  private KindlingException refusal(String problem) {
    return new KindlingException("--out " + location + ": " + problem);
  }
}
