package kindling.spark.table.prepare;

/** What a network is to predict. */
public enum ProblemType {
  CLASSIFICATION,
  REGRESSION
}
