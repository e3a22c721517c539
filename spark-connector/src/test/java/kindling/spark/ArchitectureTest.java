package kindling.spark;

import static com.tngtech.archunit.core.domain.JavaModifier.PROTECTED;
import static com.tngtech.archunit.core.domain.JavaModifier.PUBLIC;
import static com.tngtech.archunit.core.domain.JavaModifier.SYNTHETIC;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static kindling.nn.internal.layers.LayerAccess.LAYERS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.tngtech.archunit.core.domain.Dependency;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.domain.JavaType;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.library.dependencies.SlicesRuleDefinition;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Holds the packages of core and the connector to their layers. */
class ArchitectureTest {
  /** From the bottom up. A package's subpackages, such as its internal one, share its layer. */
  private static final List<Set<String>> LAYERS =
      List.of(
          Set.of("kindling", "kindling.internal"),
          Set.of("kindling.backend"),
          Set.of("kindling.tensor"),
          Set.of("kindling.io"),
          Set.of("kindling.nn", "kindling.optim"),
          Set.of("kindling.train", "kindling.onnx", "kindling.pretrained"),
          Set.of("kindling.display"),
          Set.of("kindling.spark"));

  /** The sub-packages of some packages, each from the bottom up. */
  private static final Map<String, List<Set<String>>> SUB_LAYERS =
      Map.of(
          "kindling.backend.cpu",
          List.of(Set.of("threads", "simd"), Set.of("gemm")),
          "kindling.nn.internal",
          List.of(Set.of("layers", "losses", "serving"), Set.of("graph"), Set.of("format")),
          "kindling.pretrained.internal",
          List.of(
              Set.of("hub", "text", "image"),
              Set.of("architectures"),
              Set.of("weights", "generation")),
          "kindling.onnx.internal",
          List.of(
              Set.of("proto"), Set.of("ops"), Set.of("graph"), Set.of("network"), Set.of("export")),
          "kindling.spark",
          List.of(
              Set.of("internal"),
              Set.of("io"),
              Set.of("tensor"),
              Set.of("train", "display", "data"),
              Set.of("table"),
              Set.of("cli", "ml"),
              Set.of("python")),
          "kindling.spark.tensor.internal",
          List.of(
              Set.of("grid"),
              Set.of("fusion"),
              Set.of("lineage", "files", "selection"),
              Set.of("operations"),
              Set.of("gradients", "decompositions", "conversions")),
          "kindling.spark.train.internal",
          List.of(
              Set.of("protocol", "jobs"),
              Set.of("exchange", "transport", "data"),
              Set.of("worker"),
              Set.of("driver")),
          "kindling.spark.table",
          List.of(Set.of("read"), Set.of("prepare")),
          "kindling.spark.table.read",
          List.of(Set.of("text"), Set.of("csv")));

  /** Our internal packages, and the libraries that the one jar relocates. */
  private static final Pattern HIDDEN =
      Pattern.compile(
          "(kindling\\.backend|kindling\\.spark\\.table|kindling(\\..+)?\\.internal|com\\.google\\.(gson|protobuf)|com\\.twelvemonkeys|picocli|me\\.tongfei)(\\..+)?");

  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("kindling");

  private static int layer(JavaClass type) {
    String name = type.getPackageName().replaceFirst("^(kindling\\.\\w+)\\..*", "$1");
    for (int layer = 0; layer < LAYERS.size(); layer++) {
      if (LAYERS.get(layer).contains(name)) {
        return layer;
      }
    }
    throw new AssertionError("package " + name + " is in no layer");
  }

  private static Stream<Dependency> dependenciesOn(String prefix) {
    return CLASSES.stream()
        .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
        .filter(use -> use.getTargetClass().getBaseComponentType().getName().startsWith(prefix));
  }

  @Test
  void packagesDependDownwardOnly() {
    assertTrue(CLASSES.contain("kindling.tensor.Tensor"), "core was not imported");
    assertEquals(
        List.of(),
        dependenciesOn("kindling.")
            .filter(use -> layer(use.getOriginClass()) < layer(use.getTargetClass()))
            .map(Dependency::getDescription)
            .toList());
  }

  @Test
  void packagesOfOneLayerFormNoCycle() {
    SlicesRuleDefinition.slices()
        .matching("kindling.(*)..")
        .should()
        .beFreeOfCycles()
        .check(CLASSES);
  }

  /** The package directly under {@code parent} that holds the class, or else an empty text. */
  private static String subPackage(String parent, JavaClass type) {
    String name = type.getPackageName();
    return name.startsWith(parent + ".")
        ? name.substring(parent.length() + 1).replaceFirst("\\..*", "")
        : "";
  }

  private static int row(List<Set<String>> rows, String subPackage) {
    return IntStream.range(0, rows.size())
        .filter(row -> rows.get(row).contains(subPackage))
        .findFirst()
        .orElseThrow(() -> new AssertionError("sub-package " + subPackage + " is in no layer"));
  }

  @Test
  void subPackagesUseOnlyThoseInLowerRows() {
    List<String> upward = new ArrayList<>();
    for (Dependency use : dependenciesOn("kindling.").toList()) {
      SUB_LAYERS.forEach(
          (parent, rows) -> {
            String from = subPackage(parent, use.getOriginClass());
            String to = subPackage(parent, use.getTargetClass());
            if (!from.isEmpty()
                && !to.isEmpty()
                && !from.equals(to)
                && row(rows, from) <= row(rows, to)) {
              upward.add(use.getDescription());
            }
          });
    }
    assertEquals(List.of(), upward);
  }

  /** The connector's top-level classes that use a type whose name starts so. */
  private static Set<String> usersOf(String prefix) {
    return dependenciesOn(prefix)
        .map(use -> use.getOriginClass().getName())
        .filter(name -> name.startsWith("kindling.spark."))
        .map(name -> name.replaceAll(".*\\.|\\$.*", ""))
        .collect(Collectors.toSet());
  }

  @Test
  void fewClassesOfTheConnectorTouchTheBackends() {
    assertEquals(
        Set.of("DoctorCommand", "DistributedFactory", "RowFormat", "TaskDevice", "TaskThreads"),
        usersOf("kindling.backend."));
  }

  @Test
  void onlyTheCommandLineParsesOptions() {
    noClasses()
        .that()
        .resideOutsideOfPackage("kindling.spark.cli")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("picocli..")
        .check(CLASSES);
  }

  @Test
  void coreNeverTouchesSpark() {
    noClasses()
        .that()
        .resideOutsideOfPackage("kindling.spark..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.apache.spark..", "org.apache.hadoop..", "scala..")
        .check(CLASSES);
  }

  @Test
  void eachOfSparksInternalsIsTouchedByOneClass() {
    assertEquals(Set.of("RpcTransport"), usersOf("org.apache.spark.rpc."));
    assertEquals(Set.of("SparkNetwork"), usersOf("org.apache.spark.network.client."));
    assertEquals(Set.of("ExecutorControl"), usersOf("org.apache.spark.scheduler.cluster."));
    assertEquals(Set.of("ShardCache"), usersOf("org.apache.spark.storage.RDDBlockId"));
    assertEquals(Set.of("PlaceholderJob"), usersOf("java.lang.reflect.Proxy"));
  }

  @Test
  void publicSignaturesNameOnlyTypesThatUsersMayRelyOn() {
    List<String> leaks = new ArrayList<>();
    for (JavaClass type : CLASSES) {
      if (!isApi(type)) {
        continue;
      }
      List<JavaType> supertypes = new ArrayList<>(type.getInterfaces());
      type.getSuperclass().ifPresent(supertypes::add);
      supertypes.addAll(type.getTypeParameters());
      supertypes.stream()
          .flatMap(supertype -> supertype.getAllInvolvedRawTypes().stream())
          .filter(ArchitectureTest::isHidden)
          .forEach(hidden -> leaks.add(type.getName() + " names " + hidden.getName()));
      type.getMembers().stream()
          .filter(member -> isVisible(member.getModifiers()))
          .forEach(
              member ->
                  member.getAllInvolvedRawTypes().stream()
                      .filter(ArchitectureTest::isHidden)
                      .forEach(
                          hidden ->
                              leaks.add(member.getFullName() + " names " + hidden.getName())));
    }
    assertEquals(List.of(), leaks);
  }

  private static boolean isApi(JavaClass type) {
    return !isHidden(type)
        && isVisible(type.getModifiers())
        && type.getEnclosingClass().map(ArchitectureTest::isApi).orElse(true);
  }

  private static boolean isVisible(Set<JavaModifier> modifiers) {
    return (modifiers.contains(PUBLIC) || modifiers.contains(PROTECTED))
        && !modifiers.contains(SYNTHETIC);
  }

  private static boolean isHidden(JavaClass type) {
    return HIDDEN.matcher(type.getPackageName()).matches();
  }
}
