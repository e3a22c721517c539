package kindling.backend.cuda;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Objects;
import kindling.DeviceException;
import org.jspecify.annotations.Nullable;

/**
 * Loads JCuda, and the two classes that call it, apart from everything else.
 *
 * <p>Left alone, JCuda unpacks its native library to one fixed path in the temporary folder. A JVM
 * lets only one class loader load a given file, and executors that start together would read each
 * other's half-written copy. This loader hands it a private copy instead.
 */
final class JCudaLoader extends ClassLoader {
  private static final String LIBRARY = "JCudaDriver-12.6.0-linux-x86_64";
  private static final String CALLS = JCudaLoader.class.getPackageName() + ".JCudaCalls";

  private static final String CONTEXT = JCudaLoader.class.getPackageName() + ".JCudaContext";

  private final Path library;

  private JCudaLoader(Path library) {
    super("kindling-jcuda", JCudaLoader.class.getClassLoader());
    this.library = library;
  }

  /**
   * @throws DeviceException that says why there is no driver to use
   */
  static Driver open() {
    String platform = System.getProperty("os.name") + " on " + System.getProperty("os.arch");
    if (!platform.equals("Linux on amd64")) {
      throw new DeviceException("GPUs need Linux on x86-64, and this is " + platform);
    }
    try (InputStream packed = resource("lib/lib" + LIBRARY + ".so").openStream()) {
      Path library = Files.createTempFile("kindling-jcuda", ".so");
      try {
        Files.copy(packed, library, StandardCopyOption.REPLACE_EXISTING);
        return (Driver)
            new JCudaLoader(library)
                .loadClass(CALLS)
                .getConstructor(Path.class)
                .newInstance(library);
      } finally {
        Files.delete(library);
      }
    } catch (IOException e) {
      throw new DeviceException("JCuda's library could not be unpacked to java.io.tmpdir: " + e, e);
    } catch (ReflectiveOperationException e) {
      throw e.getCause() instanceof DeviceException cause
          ? cause
          : new DeviceException(
              "JCuda could not be loaded: " + Objects.requireNonNullElse(e.getCause(), e), e);
    }
  }

  private static URL resource(String name) {
    URL url = JCudaLoader.class.getResource("/" + name);
    if (url == null) {
      throw new DeviceException("the class path lacks JCuda's " + name);
    }
    return url;
  }

  @Override
  protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
    if (!name.startsWith("jcuda.") && !name.startsWith(CALLS) && !name.startsWith(CONTEXT)) {
      return super.loadClass(name, resolve);
    }
    synchronized (getClassLoadingLock(name)) {
      Class<?> loaded = findLoadedClass(name);
      if (loaded != null) {
        return loaded;
      }
      try (InputStream in = resource(name.replace('.', '/') + ".class").openStream()) {
        byte[] bytes = in.readAllBytes();
        return defineClass(name, bytes, 0, bytes.length);
      } catch (IOException e) {
        throw new ClassNotFoundException(name, e);
      }
    }
  }

  @Override
  protected @Nullable String findLibrary(String name) {
    return name.equals(LIBRARY) ? library.toString() : null;
  }
}
