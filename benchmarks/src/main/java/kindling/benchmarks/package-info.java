/** Internal: the workloads of {@code bin/kindling bench}, one class each. */
package kindling.benchmarks;
