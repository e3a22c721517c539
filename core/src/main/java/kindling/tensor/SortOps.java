package kindling.tensor;

/** Sorting, and choosing the largest or smallest elements. */
public sealed interface SortOps permits Tensor {}
