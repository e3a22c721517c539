/**
 * Internal: the matrix product on primitive arrays, with a register tile for each element type and
 * vector width. {@code bin/generate-tiles} writes the float and double tiles.
 */
package kindling.backend.cpu.gemm;
