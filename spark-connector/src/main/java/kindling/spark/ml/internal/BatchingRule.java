package kindling.spark.ml.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import kindling.nn.NamedTensors;
import org.apache.spark.sql.ExperimentalMethods;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.ConditionalExpression;
import org.apache.spark.sql.catalyst.expressions.CreateNamedStruct;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.InputFileBlockLength;
import org.apache.spark.sql.catalyst.expressions.InputFileBlockStart;
import org.apache.spark.sql.catalyst.expressions.InputFileName;
import org.apache.spark.sql.catalyst.expressions.LambdaFunction;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.ScalaUDF;
import org.apache.spark.sql.catalyst.expressions.TryEval;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MapPartitions;
import org.apache.spark.sql.catalyst.plans.logical.Offset;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.datasources.v2.StreamingDataSourceV2ScanRelation;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import scala.Option;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Computes each {@link ScoreFunction} of a projection or a filter ahead of time, in a step below it
 * that scores in batches. That step never fails. The call stays where it was, as {@code
 * coalesce(result, call)}, so a bad row fails the query just where it would have.
 *
 * <p>The rule runs after Spark's own, so columns have been pruned and filters pushed down by then.
 * Only it and {@link FilterOrder} touch Spark SQL's plans, which are not public API.
 */
final class BatchingRule extends Rule<LogicalPlan> {
  /** Expressions that do not evaluate all their children. Scoring those ahead could be wasted. */
  private static final List<Class<?>> GUARDS =
      List.of(ConditionalExpression.class, And.class, Or.class);

  private static final Set<Class<?>> FILE_FUNCTIONS =
      Set.of(InputFileName.class, InputFileBlockStart.class, InputFileBlockLength.class);

  static synchronized void install(SparkSession spark) {
    ExperimentalMethods methods = spark.experimental();
    List<Rule<LogicalPlan>> rules = new ArrayList<>(list(methods.extraOptimizations()));
    if (rules.stream().noneMatch(BatchingRule.class::isInstance)) {
      rules.add(new BatchingRule());
      methods.extraOptimizations_$eq(seq(rules));
    }
  }

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    return plan.exists(node -> namesFiles(node) || isLowLatencySource(node)) ? plan : rewrite(plan);
  }

  /** A batch reads ahead, so the file that is open is not that of the row at hand. */
  private static boolean namesFiles(LogicalPlan node) {
    return node.expressions()
        .exists(each -> each.exists(part -> FILE_FUNCTIONS.contains(part.getClass())));
  }

  /**
   * Real-time mode and continuous processing read with no end offset, and wait for each row. A row
   * must not wait for those that would fill its batch.
   */
  private static boolean isLowLatencySource(LogicalPlan node) {
    return node instanceof StreamingDataSourceV2ScanRelation source && source.endOffset().isEmpty();
  }

  private static LogicalPlan rewrite(LogicalPlan plan) {
    if ((plan instanceof LocalLimit || plan instanceof Offset)
        && plan.children().head() instanceof Project project) {
      if (project.child() instanceof Sort) {
        // Spark plans these three as one step, and needs to for the right rows.
        return plan.mapChildren(unused -> project.mapChildren(BatchingRule::rewrite));
      }
      if (plan instanceof LocalLimit limit && firstCall(project).isPresent()) {
        // Rows past the limit need not be scored.
        return plan.mapChildren(
            unused ->
                project(
                    new Project(
                        project.projectList(),
                        new LocalLimit(limit.limitExpr(), rewrite(project.child())))));
      }
    }
    if (plan instanceof Project project && project.child() instanceof Filter filter) {
      Filter below = (Filter) filter.mapChildren(BatchingRule::rewrite);
      return project((Project) project.mapChildren(unused -> filter(below, project.references())));
    }
    LogicalPlan rest = plan.mapChildren(BatchingRule::rewrite);
    if (rest instanceof Project project) {
      return project(project);
    }
    return rest instanceof Filter filter ? filter(filter, filter.outputSet()) : rest;
  }

  private static Optional<ScalaUDF> firstCall(Project project) {
    List<Expression> columns = list(project.expressions());
    // One such as rand() must see the rows just as they would have come.
    return columns.stream().allMatch(Expression::deterministic)
        ? columns.stream().flatMap(BatchingRule::calls).findFirst()
        : Optional.empty();
  }

  private static LogicalPlan project(Project project) {
    List<NamedExpression> columns = list(project.projectList());
    Optional<ScalaUDF> found = firstCall(project);
    if (found.isEmpty()) {
      return project;
    }
    ScalaUDF call = found.get();
    Attribute result = attribute("score", call.dataType());
    Expression ahead = resultOrCall(result, call);
    List<NamedExpression> replaced =
        columns.stream()
            .map(column -> (NamedExpression) replace((Expression) column, call, ahead))
            .toList();
    AttributeSet used = new Project(seq(replaced), project.child()).references();
    return project(new Project(seq(replaced), scored(project.child(), call, result, used)));
  }

  /** The result has at least the needed columns. */
  private static LogicalPlan filter(Filter filter, AttributeSet needed) {
    Optional<ScalaUDF> found =
        FilterOrder.conjuncts(filter.condition()).flatMap(BatchingRule::calls).findFirst();
    if (found.isEmpty() || !filter.condition().deterministic()) {
      return filter;
    }
    FilterOrder order = FilterOrder.around(filter, each -> calls(each).findAny().isPresent());
    Attribute result = attribute("score", found.get().dataType());
    Expression condition =
        replace(all(order.after()), found.get(), resultOrCall(result, found.get()));
    LogicalPlan before =
        order.before().isEmpty() ? filter.child() : new Filter(all(order.before()), filter.child());
    LogicalPlan scored =
        scored(before, found.get(), result, needed.$plus$plus(condition.references()));
    return new Project(
        seq(List.<NamedExpression>copyOf(outputs(before, needed))),
        filter(new Filter(condition, scored), needed));
  }

  private static List<Attribute> outputs(LogicalPlan plan, AttributeSet needed) {
    return list(plan.output()).stream().filter(needed::contains).toList();
  }

  private static boolean isCall(Expression expression) {
    return expression instanceof ScalaUDF call
        && call.function() instanceof ScoreFunction
        && call.children().size() == 1;
  }

  private static Expression all(List<Expression> conditions) {
    return conditions.stream().reduce(And::new).orElseThrow();
  }

  /** The calls that every row makes, innermost first. */
  private static Stream<ScalaUDF> calls(Expression expression) {
    List<Expression> children =
        expression instanceof LambdaFunction ? List.of() : list(expression.children());
    Stream<ScalaUDF> inner =
        children.stream()
            .limit(
                GUARDS.stream().anyMatch(guard -> guard.isInstance(expression))
                    ? 1
                    : children.size())
            .flatMap(BatchingRule::calls);
    return isCall(expression) ? Stream.concat(inner, Stream.of((ScalaUDF) expression)) : inner;
  }

  private static Expression resultOrCall(Attribute result, ScalaUDF call) {
    Expression argument = call.children().head();
    ScalaUDF fallback =
        new ScalaUDF(
            new ScoreFunction((ScoreFunction) call.function(), nameOf(argument)),
            call.dataType(),
            call.children(),
            call.inputEncoders(),
            call.outputEncoder(),
            call.udfName(),
            call.nullable(),
            call.udfDeterministic());
    return new Coalesce(seq(List.of(result, fallback)));
  }

  private static Expression replace(Expression whole, ScalaUDF call, Expression replacement) {
    return whole instanceof ScalaUDF && whole.semanticEquals(call)
        ? replacement
        : whole.mapChildren(child -> replace(child, call, replacement));
  }

  private static String nameOf(Expression argument) {
    return argument instanceof NamedExpression named ? named.name() : NamedTensors.FEATURES;
  }

  /**
   * A plan with the call's result and the needed columns. Spark computes a projection's column only
   * when a later step uses it, so those that the call does not use move above the batches.
   */
  private static LogicalPlan scored(
      LogicalPlan child, ScalaUDF call, Attribute result, AttributeSet needed) {
    if (!(child instanceof Project project)
        || project.child() instanceof MapPartitions
        || !list(project.expressions()).stream().allMatch(Expression::deterministic)) {
      return batched(child, call, result, outputs(child, needed));
    }
    List<NamedExpression> below = new ArrayList<>(list(project.child().output()));
    List<NamedExpression> above = new ArrayList<>(List.of(result));
    for (NamedExpression column : list(project.projectList())) {
      boolean early = call.references().contains(column) && column instanceof Alias;
      if (early) {
        below.add(column);
      }
      if (needed.contains(column)) {
        above.add(early ? column.toAttribute() : column);
      }
    }
    Project input = new Project(seq(below), project.child());
    List<Attribute> kept = outputs(input, new Project(seq(above), input).references());
    return new Project(seq(above), batched(input, call, result, kept));
  }

  /** A plan with the kept columns and the call's result, which is null where the call failed. */
  private static LogicalPlan batched(
      LogicalPlan child, ScalaUDF call, Attribute result, List<Attribute> kept) {
    Expression argument = call.children().head();
    Expression others = struct(List.copyOf(kept));
    Expression packed = struct(List.of(nullIfItFails(argument), others));
    StructField field = DataTypes.createStructField(nameOf(argument), argument.dataType(), true);
    Attribute out =
        attribute("scored", struct(List.of(result, others)).dataType()).withNullability(false);
    LogicalPlan mapped =
        new MapPartitions(
            new ScoredRows((ScoreFunction) call.function(), field, kept.size()),
            out,
            new Project(seq(List.of(alias(packed, attribute("row", packed.dataType())))), child));
    List<NamedExpression> columns = new ArrayList<>();
    columns.add(alias(new GetStructField(out, 0, Option.empty()), result));
    for (int i = 0; i < kept.size(); i++) {
      columns.add(
          alias(
              new GetStructField(new GetStructField(out, 1, Option.empty()), i, Option.empty()),
              kept.get(i)));
    }
    return new Project(seq(columns), mapped);
  }

  private static Expression nullIfItFails(Expression value) {
    // Outside a conditional, Spark would compute a repeated part of the value before the try.
    return value instanceof Attribute
        ? value
        : new Coalesce(seq(List.of(new Literal(null, value.dataType()), new TryEval(value))));
  }

  private static Expression struct(List<Expression> values) {
    List<Expression> fields = new ArrayList<>();
    for (Expression value : values) {
      fields.add(Literal.create("c" + fields.size() / 2, DataTypes.StringType));
      fields.add(value);
    }
    return new CreateNamedStruct(seq(fields));
  }

  private static Attribute attribute(String name, DataType type) {
    ExprId id = NamedExpression.newExprId();
    return new AttributeReference(
        name, type, true, org.apache.spark.sql.types.Metadata.empty(), id, seq(List.of()));
  }

  private static NamedExpression alias(Expression value, Attribute as) {
    return new Alias(
        value, as.name(), as.exprId(), as.qualifier(), Option.apply(as.metadata()), seq(List.of()));
  }

  private static <T> List<T> list(Seq<T> items) {
    return CollectionConverters.asJava(items);
  }

  private static <T> Seq<T> seq(List<T> items) {
    return CollectionConverters.asScala(items).toList();
  }
}
