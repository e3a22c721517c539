/**
 * Internal: matrix factorizations on the CPU's arrays, one matrix at a time and without gradients.
 * Every sum has a fixed order, so no result depends on the threads or the vector width.
 */
package kindling.tensor.internal.linalg;
