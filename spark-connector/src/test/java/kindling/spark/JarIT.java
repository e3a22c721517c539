package kindling.spark;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import kindling.Device;
import kindling.nn.Layers;
import kindling.nn.Network;
import kindling.standin.Calls;
import kindling.standin.OnStandIn;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.slf4j.Logger;

/** What the one jar holds, and what it needs. */
class JarIT {
  @Test
  void isUnderTenMegabytes() throws IOException {
    long bytes = Files.size(Sessions.jar());
    assertTrue(bytes < 10_000_000, bytes + " bytes");
  }

  @Test
  void holdsNoClassOutsideKindlingsPackagesButJCudas() throws IOException {
    try (JarFile jar = new JarFile(Sessions.jar().toFile())) {
      assertEquals(
          List.of(),
          jar.stream()
              .map(JarEntry::getName)
              .filter(name -> name.endsWith(".class") && !name.startsWith("kindling/"))
              .filter(name -> !name.startsWith("jcuda/"))
              .toList());
      assertNotNull(jar.getEntry("kindling/shaded/gson/Gson.class"));
      assertNotNull(jar.getEntry("kindling/shaded/picocli/CommandLine.class"));
    }
  }

  @Test
  void namesTheCommandLineAsItsMainClass() throws IOException {
    try (JarFile jar = new JarFile(Sessions.jar().toFile())) {
      assertEquals(
          "kindling.spark.cli.Main", jar.getManifest().getMainAttributes().getValue("Main-Class"));
    }
  }

  @Test
  void worksWithoutSparkOrKryoInEachOfTwoClassLoaders() throws Exception {
    try (URLClassLoader first = isolated();
        URLClassLoader second = isolated()) {
      for (ClassLoader loader : List.of(first, second)) {
        assertThrows(
            ClassNotFoundException.class, () -> loader.loadClass("com.esotericsoftware.kryo.Kryo"));
        assertThrows(
            ClassNotFoundException.class, () -> loader.loadClass("org.apache.spark.SparkConf"));
        Callable<?> work =
            (Callable<?>) loader.loadClass(Work.class.getName()).getConstructor().newInstance();
        assertArrayEquals(new float[] {7, 10, 15, 22}, (float[]) work.call());
      }
    }
  }

  @Test
  @OnStandIn
  void usesAGpuFromEachOfTwoClassLoaders() throws Exception {
    try (URLClassLoader first = isolated();
        URLClassLoader second = isolated()) {
      for (ClassLoader loader : List.of(first, second, first)) {
        Callable<?> work =
            (Callable<?>) loader.loadClass(GpuWork.class.getName()).getConstructor().newInstance();
        assertArrayEquals(new float[] {7, 10, 15, 22}, (float[]) work.call());
      }
    }
    // Each loader has a stream for its work, and one for gradients on their way to the host.
    assertEquals(4, Calls.here(0).streams());
  }

  /** The jar, SLF4J and these tests, above the JDK's own classes. */
  private static URLClassLoader isolated() throws IOException {
    URL[] path = {Sessions.jar().toUri().toURL(), home(Logger.class), home(JarIT.class)};
    return new URLClassLoader(path, ClassLoader.getPlatformClassLoader());
  }

  private static URL home(Class<?> type) {
    return type.getProtectionDomain().getCodeSource().getLocation();
  }

  public static final class GpuWork implements Callable<float[]> {
    @Override
    public float[] call() {
      Tensor matrix = Tensor.of(new float[] {1, 2, 3, 4}, 2, 2).to(Device.cuda(0));
      return matrix.matmul(matrix).toFloatArray();
    }
  }

  /** Squares a matrix with a network that has been through Java serialization. */
  public static final class Work implements Callable<float[]> {
    @Override
    public float[] call() throws IOException, ClassNotFoundException {
      Tensor matrix = Tensor.of(new float[] {1, 2, 3, 4}, 2, 2);
      Network network = Network.of(7, Layers.linear(2, 2, false));
      network.parameters().get("0.weight").copyInPlace(matrix.t());
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
        out.writeObject(network);
      }
      Object copy =
          new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
      return ((Network) copy).predict(matrix).toFloatArray();
    }
  }
}
