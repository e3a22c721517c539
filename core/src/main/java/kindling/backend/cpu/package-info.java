/**
 * Internal: may change in any release. Kernels on heap arrays.
 *
 * <p>Nine dtypes compute in three domains: float, double and long. A kernel walks its operands in
 * short strips, each a dense run in its domain, so one loop serves every layout and dtype.
 */
package kindling.backend.cpu;
