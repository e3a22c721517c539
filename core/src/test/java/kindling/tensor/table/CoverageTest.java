package kindling.tensor.table;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import kindling.tensor.Tensor;
import kindling.tensor.TensorFactory;
import org.junit.jupiter.api.Test;

class CoverageTest {
  /** What has no result to compare with PyTorch's, and the test that holds it instead. */
  private static final Map<String, List<String>> NOT_OPERATIONS =
      Map.of(
          "every table test",
              List.of(
                  "shape",
                  "size",
                  "dim",
                  "numel",
                  "dtype",
                  "device",
                  "item",
                  "toFloatArray",
                  "toDoubleArray",
                  "toLongArray",
                  "toIntArray",
                  "toBooleanArray"),
          "MemoryTest",
              List.of(
                  "layout",
                  "stride",
                  "storageOffset",
                  "isContiguous",
                  "nbytes",
                  "isView",
                  "sharesMemory",
                  "overlaps",
                  "keep"),
          "AutogradTest",
              List.of(
                  "requireGrad",
                  "requiresGrad",
                  "isLeaf",
                  "backward",
                  "grad",
                  "hasGrad",
                  "zeroGrad",
                  "retainGrad",
                  "registerHook"),
          "PrinterTest", List.of("toString"));

  private static Set<String> publicMethods() {
    return Stream.of(Tensor.class, TensorFactory.class)
        .flatMap(type -> Arrays.stream(type.getMethods()))
        .filter(method -> !method.getDeclaringClass().equals(Object.class))
        .map(Method::getName)
        .collect(Collectors.toCollection(TreeSet::new));
  }

  @Test
  void theTableHasExactlyThePublicOperations() {
    assumeTrue(System.getProperty("family", "").isEmpty());
    Set<String> listed =
        OpTable.working().map(op -> op.name).collect(Collectors.toCollection(TreeSet::new));
    NOT_OPERATIONS.values().forEach(listed::addAll);
    assertEquals(
        List.of(),
        publicMethods().stream().filter(name -> !listed.contains(name)).toList(),
        "missing from the table");
    assertEquals(publicMethods(), listed);
  }

  @Test
  void theManualNamesEveryPublicMethod() throws IOException {
    String manual = Files.readString(Path.of("..", "docs", "tensors.md"));
    assertEquals(
        List.of(),
        publicMethods().stream()
            .filter(name -> !manual.matches("(?s).*`(Tensor\\.)?" + name + "[`(].*"))
            .toList());
  }
}
