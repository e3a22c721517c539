package kindling.spark;

import static com.tngtech.archunit.core.domain.JavaModifier.PROTECTED;
import static com.tngtech.archunit.core.domain.JavaModifier.PUBLIC;
import static com.tngtech.archunit.core.domain.JavaModifier.SYNTHETIC;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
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
import java.util.Set;
import java.util.regex.Pattern;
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
          Set.of("kindling.train"),
          Set.of("kindling.display"),
          Set.of("kindling.spark.internal"),
          Set.of("kindling.spark.tensor", "kindling.spark.io"),
          Set.of("kindling.spark.train", "kindling.spark.display", "kindling.spark.data"),
          Set.of("kindling.spark.table"),
          Set.of("kindling.spark.cli", "kindling.spark.ml"));

  /** Our internal packages, and the libraries that the one jar relocates. */
  private static final Pattern HIDDEN =
      Pattern.compile(
          "(kindling\\.backend|kindling\\.spark\\.table|kindling(\\..+)?\\.internal|com\\.google\\.gson|picocli|me\\.tongfei)(\\..+)?");

  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("kindling");

  private static int layer(JavaClass type) {
    String name = type.getPackageName().replaceFirst("^(kindling\\.(spark\\.)?+\\w+)\\..*", "$1");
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
    SlicesRuleDefinition.slices()
        .matching("kindling.spark.(*)..")
        .should()
        .beFreeOfCycles()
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
  void atMostOneClassTouchesSparksRpc() {
    List<String> users =
        dependenciesOn("org.apache.spark.rpc.")
            .map(use -> use.getOriginClass().getName().replaceFirst("\\$.*", ""))
            .distinct()
            .toList();
    assertTrue(users.size() <= 1, users.toString());
  }

  @Test
  void oneClassTouchesSparksBlocks() {
    assertEquals(
        List.of("kindling.spark.train.internal.data.ShardCache"),
        dependenciesOn("org.apache.spark.storage.RDDBlockId")
            .map(use -> use.getOriginClass().getName().replaceFirst("\\$.*", ""))
            .distinct()
            .toList());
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
