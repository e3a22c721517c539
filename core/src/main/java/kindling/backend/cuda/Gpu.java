package kindling.backend.cuda;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.ref.Reference;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import kindling.DType;
import kindling.DeviceException;
import kindling.backend.Strided;

/** A card's one stream of work. Threads take turns to queue kernels and copies on it. */
final class Gpu {
  private final Card card;
  private final Driver.Context context;
  private final Allocator allocator;
  private final Staging staging;
  private final Faults faults;
  private final Map<String, Driver.Program> programs = new ConcurrentHashMap<>();
  private final Map<Name, Driver.Kernel> kernels = new ConcurrentHashMap<>();

  private record Name(String module, String kernel) {}

  Gpu(Card card, Driver.Context context, Allocator allocator) {
    this.allocator = allocator;
    this.card = card;
    this.context = context;
    staging = new Staging(context);
    faults = new Faults(context);
  }

  Card card() {
    return card;
  }

  /** A module is compiled by the driver when its first kernel is asked for. */
  Launch launch(String module, String kernel) {
    return new Launch(this, kernels.computeIfAbsent(new Name(module, kernel), this::find));
  }

  private Driver.Kernel find(Name name) {
    Supplier<Driver.Kernel> search =
        () -> programs.computeIfAbsent(name.module(), this::load).kernel(name.kernel());
    try {
      return search.get();
    } catch (DeviceException perhapsFull) {
      // Code takes the card's memory too, and the cache may hold all of it.
      allocator.reclaim();
      return search.get();
    }
  }

  /** The one of a kernel's three forms that computes in the domain of a dtype. */
  Launch launch(String module, String kernel, DType dtype) {
    return launch(module, kernel + CudaDomains.suffix(dtype));
  }

  private Driver.Program load(String module) {
    try (InputStream ptx =
        Objects.requireNonNull(Gpu.class.getResourceAsStream(module + ".ptx"), module)) {
      return context.load(new String(ptx.readAllBytes(), StandardCharsets.US_ASCII));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Runs work that queues one kernel. If it {@code checks}, there is a slot for its verdict. */
  synchronized void queue(boolean checks, Consumer<Faults> work) {
    if (checks && faults.isFull()) {
      finish();
    }
    work.accept(faults);
  }

  /** Both views are dense, and of one dtype. */
  synchronized void upload(Strided host, Strided out) {
    try {
      staging.upload(host, CudaStorage.address(out));
    } finally {
      Reference.reachabilityFence(out);
    }
    if (out.isWhole()) {
      ((CudaStorage) out.storage()).doubt = null;
    }
  }

  /** Both views are dense, and of one dtype. */
  synchronized void download(Strided x, Strided host) {
    staging.download(CudaStorage.address(x), host, this::finish);
    Faults.require(((CudaStorage) x.storage()).doubt);
  }

  synchronized void requireReadable(Strided x) {
    CudaStorage.address(x);
    Faults.Doubt doubt = ((CudaStorage) x.storage()).doubt;
    if (Faults.isOpen(doubt)) {
      finish();
    }
    Faults.require(doubt);
  }

  synchronized void synchronize() {
    finish();
    faults.requireReported();
  }

  private void finish() {
    context.synchronize();
    staging.reset();
    faults.settle();
  }
}
