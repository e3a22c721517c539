package kindling.tensor;

/**
 * A determinant as {@code sign * exp(logAbsDet)}.
 *
 * @param sign 1 or -1, or 0 for a singular matrix
 * @param logAbsDet negative infinity for a singular matrix
 */
public record Slogdet(Tensor sign, Tensor logAbsDet) {}
