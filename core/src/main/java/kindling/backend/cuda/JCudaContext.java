package kindling.backend.cuda;

import static jcuda.driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
import static jcuda.driver.CUjit_option.CU_JIT_ERROR_LOG_BUFFER;
import static jcuda.driver.CUjit_option.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.IntSupplier;
import jcuda.Pointer;
import jcuda.driver.CUDA_KERNEL_NODE_PARAMS;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUevent;
import jcuda.driver.CUevent_flags;
import jcuda.driver.CUfunction;
import jcuda.driver.CUgraph;
import jcuda.driver.CUgraphExec;
import jcuda.driver.CUgraphNode;
import jcuda.driver.CUmodule;
import jcuda.driver.CUresult;
import jcuda.driver.CUstream;
import jcuda.driver.CUstream_flags;
import jcuda.driver.JCudaDriver;
import kindling.Device;
import kindling.backend.cuda.Driver.Call;
import kindling.backend.cuda.Driver.Grid;

/** A card's primary context, through JCuda. Only {@code JCudaLoader} may load it. */
final class JCudaContext implements Driver.Context {
  private static final int LOG_BYTES = 8192;

  private final Device device;
  private final CUdevice handle;
  private final CUcontext context = new CUcontext();
  private final Map<Long, CUdeviceptr> allocations = new ConcurrentHashMap<>();

  /** What closing destroys, the latest first. Another library may keep the context itself alive. */
  private final Deque<IntSupplier> owned = new ConcurrentLinkedDeque<>();

  private final CUstream stream;
  private final CUstream aside;
  private final CUevent junction;
  private boolean forked;

  private final ByteBuffer parameterBytes = direct(Call.MAX_WORDS * Long.BYTES);
  private final LongBuffer parameterWords = parameterBytes.asLongBuffer();
  private final Pointer struct = Pointer.to(Pointer.to(parameterBytes));

  JCudaContext(Device device, CUdevice handle) {
    this.device = device;
    this.handle = handle;
    verify(JCudaDriver.cuDevicePrimaryCtxRetain(context, handle), "making a context");
    enter();
    stream = newStream();
    aside = newStream();
    junction = newEvent();
  }

  private static ByteBuffer direct(int bytes) {
    return ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder());
  }

  private void verify(int status, String work) {
    if (status != CUresult.CUDA_SUCCESS) {
      JCudaCalls.check(status, device + ": " + work);
    }
  }

  /** Before every call: since the last, this thread may have used another card or library. */
  private void enter() {
    verify(JCudaDriver.cuCtxSetCurrent(context), "entering the context");
  }

  private CUstream newStream() {
    CUstream made = new CUstream();
    verify(
        JCudaDriver.cuStreamCreate(made, CUstream_flags.CU_STREAM_NON_BLOCKING), "making a stream");
    owned.push(() -> JCudaDriver.cuStreamDestroy(made));
    return made;
  }

  private CUevent newEvent() {
    CUevent made = new CUevent();
    verify(
        JCudaDriver.cuEventCreate(made, CUevent_flags.CU_EVENT_DISABLE_TIMING), "making an event");
    owned.push(() -> JCudaDriver.cuEventDestroy(made));
    return made;
  }

  /** JCuda shows a pointer's value to its subclasses alone. */
  private static final class Address extends Pointer {
    Address(Pointer pointer) {
      super(pointer);
    }

    long value() {
      return getNativePointer();
    }
  }

  private static CUdeviceptr at(long address) {
    return new CUdeviceptr().withByteOffset(address);
  }

  @Override
  public long allocate(long bytes) {
    enter();
    CUdeviceptr pointer = new CUdeviceptr();
    int status = JCudaDriver.cuMemAlloc(pointer, bytes);
    if (status == CUresult.CUDA_ERROR_OUT_OF_MEMORY) {
      return 0;
    }
    verify(status, "allocating memory");
    long address = new Address(pointer).value();
    allocations.put(address, pointer);
    return address;
  }

  @Override
  public void free(long address) {
    enter();
    verify(JCudaDriver.cuMemFree(allocations.remove(address)), "freeing memory");
  }

  @Override
  public long freeBytes() {
    enter();
    long[] free = {0};
    verify(JCudaDriver.cuMemGetInfo(free, new long[1]), "measuring free memory");
    return free[0];
  }

  @Override
  public Driver.Pinned pin(int size) {
    return new HostMemory(size);
  }

  private final class HostMemory implements Driver.Pinned {
    private final Pointer host = new Pointer();
    private final IntSupplier freeing;
    private final ByteBuffer buffer;
    private final long mapped;

    HostMemory(int size) {
      enter();
      verify(
          JCudaDriver.cuMemHostAlloc(host, size, JCudaDriver.CU_MEMHOSTALLOC_DEVICEMAP),
          "pinning host memory");
      freeing = () -> JCudaDriver.cuMemFreeHost(host);
      owned.push(freeing);
      CUdeviceptr pointer = new CUdeviceptr();
      verify(JCudaDriver.cuMemHostGetDevicePointer(pointer, host, 0), "mapping host memory");
      mapped = new Address(pointer).value();
      buffer = host.getByteBuffer(0, size).order(ByteOrder.nativeOrder());
    }

    @Override
    public ByteBuffer bytes() {
      return buffer;
    }

    @Override
    public long address() {
      return mapped;
    }

    @Override
    public void upload(int offset, long address, int bytes) {
      enter();
      verify(
          JCudaDriver.cuMemcpyHtoDAsync(at(address), host.withByteOffset(offset), bytes, stream),
          "copying to the GPU");
    }

    @Override
    public void download(long address, int offset, int bytes) {
      enter();
      verify(
          JCudaDriver.cuMemcpyDtoHAsync(host.withByteOffset(offset), at(address), bytes, stream),
          "copying from the GPU");
    }

    @Override
    public void free() {
      if (owned.remove(freeing)) {
        enter();
        verify(freeing.getAsInt(), "freeing pinned memory");
      }
    }
  }

  /**
   * Everything is passed in native memory. Given an array, JCuda would hold it in a JNI critical
   * section, which stops every thread that needs a collection until the compiler is done.
   */
  @Override
  public Driver.Program load(String ptx) {
    byte[] text = ptx.getBytes(StandardCharsets.UTF_8);
    ByteBuffer image = direct(text.length + 1).put(0, text);
    HostMemory log = new HostMemory(LOG_BYTES);
    log.buffer.put(0, new byte[LOG_BYTES]);
    int[] options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    ByteBuffer values =
        direct(2 * Long.BYTES)
            .putLong(0, new Address(log.host).value())
            .putLong(Long.BYTES, LOG_BYTES);
    CUmodule module = new CUmodule();
    int status =
        JCudaDriver.cuModuleLoadDataEx(
            module, Pointer.to(image), options.length, options, Pointer.to(values));
    String complaint =
        StandardCharsets.UTF_8.decode(log.buffer).toString().split("\0", 2)[0].strip();
    log.free();
    verify(
        status,
        complaint.isEmpty()
            ? "compiling the kernels"
            : "compiling the kernels (" + complaint + ")");
    owned.push(() -> JCudaDriver.cuModuleUnload(module));
    return name -> new Entry(module, name);
  }

  private final class Entry implements Driver.Kernel {
    private final CUfunction function = new CUfunction();
    private final String launching;

    /**
     * The dynamic shared memory that has been asked for. How much needs no asking varies by kernel.
     */
    private int sharedBytes;

    Entry(CUmodule module, String name) {
      enter();
      verify(JCudaDriver.cuModuleGetFunction(function, module, name), "finding " + name);
      launching = "launching " + name;
    }

    /** Gives the call's parameters, which are good until the next call is prepared. */
    Pointer prepare(Call call) {
      if (call.grid().sharedBytes() > sharedBytes) {
        verify(
            JCudaDriver.cuFuncSetAttribute(
                function,
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                call.grid().sharedBytes()),
            launching);
        sharedBytes = call.grid().sharedBytes();
      }
      parameterWords.put(0, call.words());
      if (call.parameters() <= 1) {
        return struct;
      }
      Pointer[] each = new Pointer[call.parameters()];
      Arrays.setAll(each, i -> Pointer.to(parameterBytes).withByteOffset((long) i * Long.BYTES));
      return Pointer.to(each);
    }
  }

  @Override
  public void launch(Call call) {
    enter();
    launchOn(stream, call);
  }

  private void launchOn(CUstream target, Call call) {
    Entry entry = (Entry) call.kernel();
    Grid grid = call.grid();
    Pointer parameters = entry.prepare(call);
    verify(
        JCudaDriver.cuLaunchKernel(
            entry.function,
            grid.x(),
            grid.y(),
            grid.z(),
            grid.threads(),
            1,
            1,
            grid.sharedBytes(),
            target,
            parameters,
            null),
        entry.launching);
  }

  @Override
  public synchronized void launchAside(Call call) {
    enter();
    follow(stream, aside);
    launchOn(aside, call);
    forked = true;
  }

  private void follow(CUstream leader, CUstream follower) {
    verify(JCudaDriver.cuEventRecord(junction, leader), "recording an event");
    verify(JCudaDriver.cuStreamWaitEvent(follower, junction, 0), "joining two streams");
  }

  @Override
  public Driver.Graph graph(List<Call> calls, List<List<Integer>> after) {
    enter();
    CUgraph graph = new CUgraph();
    CUgraphExec executable = new CUgraphExec();
    verify(JCudaDriver.cuGraphCreate(graph, 0), "making a graph");
    try {
      List<CUgraphNode> nodes = new ArrayList<>();
      for (Call call : calls) {
        CUgraphNode[] earlier =
            after.get(nodes.size()).stream().map(nodes::get).toArray(CUgraphNode[]::new);
        CUgraphNode node = new CUgraphNode();
        verify(
            JCudaDriver.cuGraphAddKernelNode(
                node, graph, earlier.length == 0 ? null : earlier, earlier.length, described(call)),
            "adding to a graph");
        nodes.add(node);
      }
      verify(JCudaDriver.cuGraphInstantiate(executable, graph, 0), "preparing a graph");
    } finally {
      JCudaDriver.cuGraphDestroy(graph);
    }
    return new Driver.Graph() {
      @Override
      public void launch() {
        enter();
        verify(JCudaDriver.cuGraphLaunch(executable, stream), "launching a graph");
      }

      @Override
      public void close() {
        enter();
        verify(JCudaDriver.cuGraphExecDestroy(executable), "destroying a graph");
      }
    };
  }

  private static CUDA_KERNEL_NODE_PARAMS described(Call call) {
    Entry entry = (Entry) call.kernel();
    CUDA_KERNEL_NODE_PARAMS node = new CUDA_KERNEL_NODE_PARAMS();
    node.func = entry.function;
    node.gridDimX = call.grid().x();
    node.gridDimY = call.grid().y();
    node.gridDimZ = call.grid().z();
    node.blockDimX = call.grid().threads();
    node.blockDimY = 1;
    node.blockDimZ = 1;
    node.sharedMemBytes = call.grid().sharedBytes();
    node.kernelParams = entry.prepare(call);
    return node;
  }

  @Override
  public Driver.Event event() {
    enter();
    CUevent event = newEvent();
    return new Driver.Event() {
      @Override
      public void record() {
        enter();
        verify(JCudaDriver.cuEventRecord(event, stream), "recording an event");
      }

      @Override
      public void await() {
        enter();
        verify(JCudaDriver.cuEventSynchronize(event), "waiting for a copy");
      }
    };
  }

  @Override
  public void synchronize() {
    enter();
    synchronized (this) {
      if (forked) {
        follow(aside, stream);
        forked = false;
      }
    }
    verify(JCudaDriver.cuStreamSynchronize(stream), "waiting for the GPU");
  }

  @Override
  public void close() {
    enter();
    for (IntSupplier destruction = owned.poll(); destruction != null; destruction = owned.poll()) {
      verify(destruction.getAsInt(), "leaving the context");
    }
    verify(JCudaDriver.cuDevicePrimaryCtxRelease(handle), "releasing the context");
  }
}
