package kindling.tensor;

/**
 * How many values lie in each of some bins. A bin holds its lower edge, and the last one holds its
 * upper edge too.
 *
 * @param counts I64, one for each bin
 * @param edges ascending, and one more than there are bins
 */
public record Histogram(Tensor counts, Tensor edges) {}
