package kindling.tensor.table;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Every operation, by family. Each family has a fixture file of its name. */
final class OpTable {
  private OpTable() {}

  static Map<String, List<Op>> families() {
    Map<String, List<Op>> families = new TreeMap<>();
    families.put("attention", AttentionRows.all());
    families.put("creation", CreationRows.all());
    families.put("elementwise", ElementwiseRows.all());
    families.put("factorizations", FactorizationRows.all());
    families.put("indexing", IndexingRows.all());
    families.put("inplace", InPlaceRows.all());
    families.put("products", ProductRows.all());
    families.put("reductions", ReductionRows.all());
    families.put("resizing", ResizingRows.all());
    families.put("shapes", ShapeRows.all());
    families.put("statistics", StatisticsRows.all());
    families.put("windows", WindowRows.all());
    String only = System.getProperty("family", "");
    families
        .keySet()
        .removeIf(family -> !only.isEmpty() && !List.of(only.split(",", -1)).contains(family));
    return families;
  }

  /** The rows that are not misuses. */
  static Stream<Op> working() {
    return families().values().stream().flatMap(List::stream).filter(op -> !op.refused);
  }
}
