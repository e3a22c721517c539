/**
 * Internal: the Vector API loops, and the scalar formulas and loops whose bits they must match.
 *
 * <p>A class whose name starts with {@code Vector} may be loaded only if {@link Provider#isVector}.
 */
package kindling.backend.cpu.simd;
