package kindling.spark.io.internal;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.relu;
import static kindling.nn.Layers.tanh;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.Gson;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import kindling.KindlingException;
import kindling.io.Safetensors;
import kindling.io.internal.Drafts;
import kindling.nn.Network;
import kindling.spark.Sessions;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HadoopStoreTest {
  private static final Tensor X = Tensor.randn(Rng.of(1), 5, 3);

  // Equal shapes, so that one's weights would load under another's description.
  private static final Network OLD = Network.of(1, linear(3, 2), relu());
  private static final Network NEW = Network.of(2, linear(3, 2), tanh());
  private static final Network NEWEST = Network.of(3, linear(3, 2));

  private static SparkSession spark;

  @TempDir Path folder;

  @BeforeAll
  static void start() {
    spark = Sessions.shared();
  }

  private String uri(String name) {
    return "bucket://" + folder.resolve(name);
  }

  private static String outputs(Network net) {
    return Arrays.toString(net.predict(X).toFloatArray());
  }

  @Test
  void aModelIsSavedAndReplacedAtAHadoopUri() throws IOException {
    OLD.save(uri("my model"));
    Files.writeString(folder.resolve("my model/notes.txt"), "mine");
    NEW.save(uri("my model"));
    assertEquals(outputs(NEW), outputs(Network.load(uri("my model"))));
    assertEquals(outputs(NEW), outputs(Network.load(folder.resolve("my model"))));
    try (Stream<Path> files = Files.list(folder.resolve("my model"))) {
      assertEquals(
          List.of("network.json", "notes.txt", "weights.safetensors"),
          files.map(file -> file.getFileName().toString()).sorted().toList());
    }
  }

  @Test
  void aSaveDeletesOnlyAbandonedDrafts() throws IOException {
    Path recent = Files.createFile(folder.resolve(Drafts.newName()));
    Path abandoned = Files.createFile(folder.resolve(Drafts.newName()));
    Files.setLastModifiedTime(abandoned, FileTime.fromMillis(0));
    NEW.save("bucket://" + folder);
    assertTrue(Files.exists(recent));
    assertFalse(Files.exists(abandoned));
  }

  @Test
  void tensorsAreWrittenAtAHadoopUri() {
    for (float value : new float[] {1, 2}) {
      Safetensors.write(
          uri("modèle 模型 12:00 100% %41 a+b [1]{c,d}*?#"),
          Map.of("a", Tensor.of(new float[] {value})));
      assertEquals(
          value, Safetensors.read(uri("modèle 模型 12:00 100% %41 a+b [1]{c,d}*?#")).get("a").item());
    }
  }

  @Test
  void aTaskLoadsWithTheApplicationsSettings() {
    String uri = uri("model");
    NEW.save(uri);
    List<String> scored =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(List.of(uri), 1)
            .map(model -> outputs(Network.load(model)))
            .collect();
    assertEquals(List.of(outputs(NEW)), scored);
  }

  @Test
  void writersThatDieAtAnyPointLeaveAWholeModel() {
    boolean firstFinished = false;
    for (int first = 0; !firstFinished; first++) {
      // The second dies while it clears up after the first, just after that, or not at all.
      for (int second : new int[] {1, 3, Integer.MAX_VALUE}) {
        String uri = uri(first + "-" + second);
        OLD.save(uri);
        firstFinished = saveWithin(first, NEW, uri);
        String between = outputs(Network.load(uri));
        assertTrue(
            between.equals(outputs(NEW)) || (!firstFinished && between.equals(outputs(OLD))));
        boolean secondFinished = saveWithin(second, NEWEST, uri);
        String after = outputs(Network.load(uri));
        assertTrue(
            after.equals(outputs(NEWEST)) || (!secondFinished && after.equals(between)), uri);
      }
      assertFalse(firstFinished && first < 10, "the mock must be able to stop a save");
    }
  }

  private static boolean saveWithin(int changes, Network net, String uri) {
    BucketFileSystem.changesLeft = changes;
    try {
      net.save(uri);
      return true;
    } catch (KindlingException e) {
      assertTrue(e.getMessage().contains("the writer died"), e.getMessage());
      return false;
    } finally {
      BucketFileSystem.changesLeft = Integer.MAX_VALUE;
    }
  }

  @Test
  void aSaveInTheMiddleOfALoadGivesTheNewModel() {
    String uri = uri("model");
    OLD.save(uri);
    BucketFileSystem.beforeOpeningWeights = () -> NEWEST.save(uri);
    assertEquals(outputs(NEWEST), outputs(Network.load(uri)));
  }

  @Test
  void aSaveInTheMiddleOfAnotherLeavesAWholeModel() {
    String uri = uri("model");
    OLD.save(uri);
    BucketFileSystem.beforeDeletingWeights = () -> NEWEST.save(uri);
    NEW.save(uri);
    assertEquals(outputs(NEW), outputs(Network.load(uri)));
  }

  @Test
  void aFileThatTheFirstReleaseLeftHalfReplacedOpens() {
    Safetensors.write(folder.resolve(".a.next"), Map.of("a", Tensor.scalar(7)));
    assertEquals(7, Safetensors.read(uri("a")).get("a").item());
  }

  @Test
  void aSchemeWithNoFileSystemIsRefusedByName() {
    KindlingException e = assertThrows(KindlingException.class, () -> Network.load("nostore:///m"));
    assertTrue(e.getMessage().contains("no store serves the scheme \"nostore\""), e.getMessage());
  }

  @Test
  void aSessionsSettingCountsAndItsMissingClassIsNamed() {
    spark.conf().set("fs.absent.impl", "example.AbsentFileSystem");
    KindlingException e = assertThrows(KindlingException.class, () -> NEW.save("absent:///m"));
    assertTrue(e.getMessage().contains("example.AbsentFileSystem"), e.getMessage());
  }

  @Test
  void withoutSparkTheConnectorRefusesAUriByItsScheme() throws Exception {
    URL[] withoutSpark =
        Stream.of(HadoopStore.class, Network.class, Gson.class)
            .map(type -> type.getProtectionDomain().getCodeSource().getLocation())
            .toArray(URL[]::new);
    try (URLClassLoader loader =
        new URLClassLoader(withoutSpark, ClassLoader.getPlatformClassLoader())) {
      Method read = loader.loadClass(Safetensors.class.getName()).getMethod("read", String.class);
      Throwable e =
          assertThrows(InvocationTargetException.class, () -> read.invoke(null, uri("a")))
              .getCause();
      assertTrue(e.getMessage().contains("no store serves the scheme \"bucket\""), e.toString());
    }
  }

  @Test
  void theStoreIsFoundWhereTheContextLoaderCannotSeeIt() {
    Safetensors.write(folder.resolve("a"), Map.of("a", Tensor.of(new long[] {7})));
    // Has Hadoop set itself up, and the session's configuration take its loader.
    Safetensors.read(uri("a"));
    Thread thread = Thread.currentThread();
    ClassLoader usual = thread.getContextClassLoader();
    thread.setContextClassLoader(ClassLoader.getPlatformClassLoader());
    try {
      assertArrayEquals(new long[] {7}, Safetensors.read(uri("a")).get("a").toLongArray());
    } finally {
      thread.setContextClassLoader(usual);
    }
  }
}
