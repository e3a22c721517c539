package kindling.spark.tensor.internal.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import kindling.FormatException;
import kindling.KindlingException;
import kindling.io.internal.Fields;
import kindling.io.internal.Json;
import kindling.io.internal.Source;
import kindling.spark.io.internal.SparkPath;
import org.apache.hadoop.fs.FileStatus;

/** Finds out whether a folder is a Zarr array, a group of them, or neither. */
public final class ZarrNode {
  static final String METADATA = "zarr.json";

  private static final List<String> VERSION_2_METADATA = List.of(".zarray", ".zgroup");
  private static final int MAX_METADATA_BYTES = 32 << 20;

  /** How many of a group's members an error looks at. */
  private static final int MAX_LISTED = 50;

  /** A string, or else one of the bare words that Python writes for an attribute like NaN. */
  private static final Pattern STRING_OR_NOT_FINITE =
      Pattern.compile("\"(?:[^\"\\\\]++|\\\\.)*+\"?|(NaN|-?Infinity)");

  private ZarrNode() {}

  /** The metadata of the array in this folder. */
  public static Fields readArray(SparkPath folder) {
    folder.refuseIfOnlyLocal(METADATA, "a Zarr array");
    try {
      if (folder.files().exists(folder.path()) && !folder.location().isFolder()) {
        throw new FormatException(
            folder + " is a file, and a Zarr array is a folder; unpack it if it is a zip archive");
      }
      Fields json = metadata(folder).orElse(null);
      if (json == null) {
        throw new FormatException(
            isVersion2(folder)
                ? folder
                    + " is in Zarr version 2, and only version 3 is read; write it again with zarr_format=3"
                : "no Zarr array at "
                    + folder
                    + ": "
                    + METADATA
                    + " is missing, as it is after a save that did not finish");
      }
      if (json.integer("zarr_format") != 3) {
        throw json.error(
            "is in Zarr version "
                + json.integer("zarr_format")
                + ", and only version 3 is read; write it again with zarr_format=3");
      }
      if (!isArray(json)) {
        throw new FormatException(
            folder
                + " is a Zarr group; add the name of one of its arrays to the path: "
                + members(folder));
      }
      return json;
    } catch (IOException e) {
      throw new KindlingException("cannot read " + folder + ": " + e, e);
    }
  }

  public static void requireNone(SparkPath folder) throws IOException {
    if (folder.child(METADATA).opens() || isVersion2(folder)) {
      throw new KindlingException(
          "saveZarr: "
              + folder
              + " holds a Zarr array or group already; delete it, or use another folder");
    }
  }

  public static void write(SparkPath folder, String metadata) throws IOException {
    folder.child(METADATA).location().replace(out -> out.write(metadata.getBytes(UTF_8)));
  }

  private static boolean isArray(Fields json) {
    return json.string("node_type").equals("array");
  }

  private static boolean isVersion2(SparkPath folder) throws IOException {
    for (String name : VERSION_2_METADATA) {
      if (folder.files().exists(folder.child(name).path())) {
        return true;
      }
    }
    return false;
  }

  private static Optional<Fields> metadata(SparkPath folder) throws IOException {
    SparkPath file = folder.child(METADATA);
    try (Source source = file.location().open().orElse(null)) {
      if (source == null) {
        return Optional.empty();
      }
      if (source.length() > MAX_METADATA_BYTES) {
        throw new FormatException(
            file + ": has " + source.length() + " bytes, and the limit is " + MAX_METADATA_BYTES);
      }
      String text = new String(source.stream().readNBytes(MAX_METADATA_BYTES), UTF_8);
      String strict =
          STRING_OR_NOT_FINITE
              .matcher(text)
              .replaceAll(
                  found ->
                      found.group(1) == null ? Matcher.quoteReplacement(found.group()) : "\"$1\"");
      return Optional.of(Json.parse(strict, file.toString()));
    }
  }

  /** The names of a group's arrays. Those of its own groups end with a slash. */
  private static List<String> members(SparkPath group) throws IOException {
    List<String> names =
        Arrays.stream(group.files().listStatus(group.path()))
            .filter(FileStatus::isDirectory)
            .map(entry -> entry.getPath().getName())
            .sorted()
            .toList();
    List<String> members = new ArrayList<>();
    for (String name : names.subList(0, Math.min(MAX_LISTED, names.size()))) {
      metadata(group.child(name)).ifPresent(json -> members.add(isArray(json) ? name : name + "/"));
    }
    if (names.size() > MAX_LISTED) {
      members.add("...");
    }
    return members;
  }
}
