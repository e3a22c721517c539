package kindling.spark.ml.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.catalog.HiveTableRelation;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.StringPredicate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import scala.jdk.javaapi.CollectionConverters;

/**
 * A filter's conditions, divided by whether Spark tests a row against them before it comes to a
 * given one. Any of them may keep a bad row from a later one, so the order must stay.
 *
 * @param after begins with null checks, if any, and then has the given condition
 */
record FilterOrder(List<Expression> before, List<Expression> after) {
  /** What a source can skip rows by. None of these can fail. */
  private static final List<Class<?>> PUSHABLE =
      List.of(
          Attribute.class,
          Literal.class,
          GetStructField.class,
          BinaryComparison.class,
          In.class,
          InSet.class,
          IsNull.class,
          IsNotNull.class,
          StringPredicate.class,
          Not.class,
          And.class,
          Or.class);

  /** Around the first condition that matches. */
  static FilterOrder around(Filter filter, Predicate<Expression> matches) {
    List<Expression> all = conjuncts(filter.condition()).toList();
    List<Expression> leading =
        all.stream().takeWhile(matches.negate()).filter(each -> !isNullCheck(each)).toList();
    List<Expression> before = new ArrayList<>();
    List<Expression> after = new ArrayList<>();
    for (Expression each : all) {
      boolean early =
          leading.contains(each)
              || guardsAny(each, leading)
              || (!matches.test(each) && isTestedBySource(each, filter.child()));
      (early ? before : after).add(each);
    }
    return new FilterOrder(before, after);
  }

  static Stream<Expression> conjuncts(Expression condition) {
    return condition instanceof And both
        ? Stream.concat(conjuncts(both.left()), conjuncts(both.right()))
        : Stream.of(condition);
  }

  /** Spark puts off such a check until another condition reads its column, or else to the end. */
  private static boolean isNullCheck(Expression condition) {
    return condition instanceof IsNotNull check
        && !check.child().exists(part -> !part.nullIntolerant());
  }

  private static boolean guardsAny(Expression condition, List<Expression> others) {
    return condition instanceof IsNotNull check
        && check.child() instanceof Attribute column
        && others.stream().anyMatch(other -> other.references().contains(column));
  }

  /** Spark prunes partitions and skips rows only by the filter that is next to the source. */
  private static boolean isTestedBySource(Expression condition, LogicalPlan source) {
    if (!(source instanceof LogicalRelation
        || source instanceof HiveTableRelation
        || source instanceof InMemoryRelation)) {
      return false;
    }
    Set<String> partitions = partitionColumns(source);
    return condition.references().forall(column -> partitions.contains(column.name()))
        || !condition.exists(part -> PUSHABLE.stream().noneMatch(type -> type.isInstance(part)));
  }

  private static Set<String> partitionColumns(LogicalPlan source) {
    if (source instanceof HiveTableRelation table) {
      return Set.copyOf(CollectionConverters.asJava(table.tableMeta().partitionColumnNames()));
    }
    return source instanceof LogicalRelation table
            && table.relation() instanceof HadoopFsRelation files
        ? Set.copyOf(List.of(files.partitionSchema().fieldNames()))
        : Set.of();
  }
}
