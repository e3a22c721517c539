package kindling.backend.cpu;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The JVM ignores a pattern that matches nothing, so a renamed class would lose its option. */
class JitOptionsTest {
  /** Each {@code class::method} of {@code bin/jit.options}. */
  static Stream<String> patterns() throws IOException {
    return Files.readAllLines(Path.of("..", "bin", "jit.options")).stream()
        .filter(line -> line.startsWith("-XX:CompileCommand=") && line.contains(","))
        .map(line -> line.split(",", -1)[1]);
  }

  @ParameterizedTest
  @MethodSource("patterns")
  void eachPatternMatchesAMethodOfAClass(String pattern) throws Exception {
    assertTrue(matchesAMethod(pattern), pattern + " in bin/jit.options matches no method");
  }

  @Test
  void aPatternWithAWrongClassOrMethodIsFoundOut() throws Exception {
    assertFalse(matchesAMethod("kindling.backend.cpu.NoSuchClass*::*"));
    assertFalse(matchesAMethod(CpuBackend.class.getName() + "::noSuchMethod*"));
  }

  private static boolean matchesAMethod(String pattern) throws Exception {
    String[] parts = pattern.split("::", -1);
    for (String name : classNames()) {
      if (matches(parts[0], name)) {
        Class<?> type = Class.forName(name, false, CpuBackend.class.getClassLoader());
        if (Arrays.stream(type.getDeclaredMethods())
            .anyMatch(m -> matches(parts[1], m.getName()))) {
          return true;
        }
      }
    }
    return false;
  }

  private static boolean matches(String glob, String name) {
    return name.matches(Pattern.quote(glob).replace("*", "\\E.*\\Q"));
  }

  private static List<String> classNames() throws IOException, URISyntaxException {
    Path root =
        Path.of(CpuBackend.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    try (Stream<Path> files = Files.walk(root)) {
      return files
          .map(file -> root.relativize(file).toString())
          .filter(file -> file.endsWith(".class"))
          .map(file -> file.replaceFirst("\\.class$", "").replace(File.separatorChar, '.'))
          .toList();
    }
  }
}
