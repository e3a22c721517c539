package kindling.backend;

import kindling.DType;
import kindling.KindlingException;

/**
 * A buffer of elements on one device. A storage is a handle for one use of its buffer: once
 * released it throws on every access, and the buffer's next user gets a new handle.
 */
public abstract class Storage {
  private final DType dtype;
  private final long count;
  private int version;
  private boolean kept;
  private boolean viewed;
  private boolean channelsLast;

  protected Storage(DType dtype, long count) {
    this.dtype = dtype;
    this.count = count;
  }

  public abstract Backend backend();

  /** Hands the buffer back for reuse. Does nothing the second time. */
  public abstract void release();

  /** Whether writing to one can change the other. */
  public boolean sharesBuffer(Storage other) {
    return equals(other);
  }

  /** Notes that a tensor is made on this storage, and tells whether one was before. */
  public final boolean addTensor() {
    boolean before = viewed;
    viewed = true;
    return before;
  }

  public final DType dtype() {
    return dtype;
  }

  public final long count() {
    return count;
  }

  /** Counts in-place writes, so that a gradient can tell that a value it saved has changed. */
  public final int version() {
    return version;
  }

  public final void markWritten() {
    version++;
  }

  /** Whether it was allocated for {@link ChannelsLast} images. */
  public final boolean isChannelsLast() {
    return channelsLast;
  }

  final void markChannelsLast() {
    channelsLast = true;
  }

  /** Lets this storage outlive the {@link Scope} it was allocated in. */
  public final void keep() {
    kept = true;
  }

  final boolean isKept() {
    return kept;
  }

  protected static KindlingException stale() {
    return new KindlingException(
        "this tensor was made inside a training or scoring step that has ended, or in a closed"
            + " MemoryScope, and its memory has been reused; call keep() on a tensor that must"
            + " outlive its step");
  }
}
