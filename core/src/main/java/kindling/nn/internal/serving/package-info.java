/** Internal: queues the requests of a {@code BatchingScorer}, and groups them into batches. */
package kindling.nn.internal.serving;
