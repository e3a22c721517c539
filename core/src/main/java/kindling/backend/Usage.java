package kindling.backend;

/**
 * A device's memory in bytes, and how often its pool has been asked for a buffer and has had one.
 */
public record Usage(long live, long pooled, long peak, long requests, long hits) {}
