package kindling.backend.cuda;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import kindling.DType;
import kindling.backend.Strided;
import kindling.backend.cpu.ElementBytes;

/**
 * Pinned host memory with a place for each of some tensors, which come down a bucket at a time
 * while the card goes on computing. For one thread.
 */
public final class HostBuckets implements AutoCloseable {
  private static final long BUCKET_BYTES = 16 << 20;

  /** A buffer's positions are ints. */
  private static final long PAGE_BYTES = 1 << 30;

  private static final int ALIGNMENT = 128;

  /** So many blocks fill the link to the host, and leave the rest of the card to other kernels. */
  private static final int BLOCKS = 32;

  private final Gpu gpu;

  /** Keeps the context open, and with it the pinned memory. */
  private final Lease anchor;

  /** The places lie end to end, and may run on from one page to the next. */
  private final List<Driver.Pinned> pages = new ArrayList<>();

  private final long[] starts;
  private final List<TensorList.Item> bucket = new ArrayList<>();
  private long words;

  /** Work on the part of a place that lies on one page, {@code done} bytes into that place. */
  private interface Part {
    void run(Driver.Pinned page, int offset, long done, int bytes);
  }

  HostBuckets(Gpu gpu, long[] bytes) {
    this.gpu = gpu;
    starts = new long[bytes.length + 1];
    for (int i = 0; i < bytes.length; i++) {
      starts[i + 1] = starts[i] + (bytes[i] + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    anchor = new Lease(gpu.allocator(), DType.U8, 1);
    try {
      for (long left = starts[bytes.length]; left > 0; left -= PAGE_BYTES) {
        pages.add(gpu.session().context.pin((int) Math.min(left, PAGE_BYTES)));
      }
    } catch (RuntimeException e) {
      anchor.drop();
      pages.forEach(Driver.Pinned::free);
      throw e;
    }
  }

  private void forEachPart(int place, Strided view, Part part) {
    long bytes = view.count() * view.dtype().bytes();
    if (bytes > starts[place + 1] - starts[place] || !view.layout().isContiguous()) {
      throw new IllegalArgumentException(view.layout() + " does not fit place " + place);
    }
    for (long done = 0; done < bytes; ) {
      long at = starts[place] + done;
      int length = (int) Math.min(bytes - done, PAGE_BYTES - at % PAGE_BYTES);
      part.run(pages.get((int) (at / PAGE_BYTES)), (int) (at % PAGE_BYTES), done, length);
      done += length;
    }
  }

  /** Sends a contiguous F32 or F64 tensor to a place. It must not change until the next wait. */
  public void send(int place, Strided x) {
    forEachPart(
        place,
        x,
        (page, offset, done, bytes) -> {
          long[] addresses = new long[TensorList.OPERANDS];
          addresses[0] = CudaStorage.address(x) + done;
          addresses[1] = page.address() + offset;
          Lease lease = Objects.requireNonNull(CudaStorage.of(x).lease).hold();
          bucket.add(
              new TensorList.Item(bytes / Float.BYTES, addresses, List.of(lease), List.of()));
          words += bytes / Float.BYTES;
          if (bucket.size() == TensorList.ITEMS || words * Float.BYTES >= BUCKET_BYTES) {
            flush();
          }
        });
  }

  /** Sends the bucket that is not yet full. */
  public void flush() {
    if (bucket.isEmpty()) {
      return;
    }
    try {
      TensorList list =
          new TensorList(bucket, (words / BLOCKS / TensorList.CHUNK + 1) * TensorList.CHUNK);
      list.describe(gpu.launch("foreach", "copy_each")).runAside(list.blocks());
    } finally {
      discard();
    }
  }

  /** Forgets the bucket that has not been sent, as after a pass that failed. */
  public void discard() {
    bucket.forEach(item -> item.read().forEach(Lease::drop));
    bucket.clear();
    words = 0;
  }

  /** Fills a contiguous CPU view from a place. The device must have been waited for. */
  public void receive(int place, Strided host) {
    int width = host.dtype().bytes();
    forEachPart(
        place,
        host,
        (page, offset, done, bytes) ->
            ElementBytes.get(page.bytes().position(offset), host, done / width, bytes / width));
  }

  @Override
  public void close() {
    discard();
    try {
      gpu.finish();
      pages.forEach(Driver.Pinned::free);
    } finally {
      anchor.drop();
    }
  }
}
