// The calls of NVIDIA's driver API that Kindling makes. Any other ends the process with the dynamic
// linker's message. Work runs as late as a real stream might run it: only when somebody waits.
#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <deque>
#include <functional>
#include <mutex>
#include <set>

#include "counts.h"
#include "grid.h"

namespace stand_in {

enum Result {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NOT_INITIALIZED = 3,
  NO_DEVICE = 100,
  INVALID_DEVICE = 101,
  INVALID_CONTEXT = 201,
  INVALID_PTX = 218,
  OPERATING_SYSTEM = 304,
  INVALID_HANDLE = 400,
  NOT_FOUND = 500,
  ILLEGAL_ADDRESS = 700,
};

struct Stream;

// A device and its primary context.
struct Device {
  int index;
  Counts* counts;
  bool broken;
  std::vector<Stream*> streams;
  int holders;
};

struct Stream {
  Device* device;
  // Each gives false after a violation.
  std::deque<std::function<bool()>> queue;
  uint64_t done;

  uint64_t end() const { return done + queue.size(); }

  Result run_until(uint64_t position) {
    for (; done < position && !device->broken; done++, queue.pop_front()) {
      if (!queue.front()()) {
        device->broken = true;
        device->counts->violations++;
      }
    }
    return device->broken ? ILLEGAL_ADDRESS : SUCCESS;
  }
};

struct Event {
  Device* device;
  Stream* stream;
  uint64_t position;
};

struct Module {
  Device* device;
  std::string name, ptx;
};

struct Function {
  Device* device;
  Kernel* kernel;
  unsigned max_threads, max_shared_bytes;
  // Where each of its parameters lies in the kernel's struct.
  std::vector<Range> parameters;
};

// CUDA_KERNEL_NODE_PARAMS.
struct Call {
  Function* function;
  dim3 grid, block;
  unsigned shared_bytes;
  char** parameters;
  void** extra;
};

struct Node {
  Launch launch;
  std::vector<Node*> after;
};

struct Graph {
  Device* device;
  std::deque<Node> nodes;
};

struct Executable {
  Device* device;
  std::vector<Launch> launches;
};

namespace {

constexpr int MULTIPROCESSOR_COUNT = 16, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76;
constexpr int COMPUTE_MODE = 20, EXCLUSIVE_PROCESS = 3, SHARED_MEMORY_OPT_IN = 97;
constexpr int MAX_DYNAMIC_SHARED = 8, ERROR_LOG = 5, ERROR_LOG_BYTES = 6;
constexpr unsigned HOST_ALLOC_DEVICE_MAP = 2;

long setting(const char* name, long otherwise) {
  const char* text = std::getenv(name);
  return text ? std::atol(text) : otherwise;
}

const int device_count = setting("STAND_IN_DEVICES", 1);
const int capability = setting("STAND_IN_CAPABILITY", 90);
const int multiprocessors = setting("STAND_IN_MULTIPROCESSORS", 4);
const size_t total_bytes = setting("STAND_IN_MEGABYTES", 1024) << 20;
const int driver_version = setting("STAND_IN_DRIVER_VERSION", 12000);
const bool exclusive = setting("STAND_IN_EXCLUSIVE", 0);
const unsigned most_shared_bytes = (capability >= 90 ? 227 : capability >= 80 ? 99 : 64) << 10;
// For counting the calls of work that is too large to emulate. No kernel runs, and a download gives
// small positive numbers.
const bool dry = setting("STAND_IN_DRY", 0);

std::mutex lock;
Device* devices;
thread_local Device* current;

[[gnu::format(printf, 2, 3)]] Result refuse(Result result, const char* format, ...) {
  char why[256];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(why, sizeof why, format, arguments);
  va_end(arguments);
  std::fprintf(stderr, "stand-in: %s\n", why);
  return result;
}

// The number after the first `label` in the text, or zero.
long number_after(const std::string& text, const char* label) {
  size_t at = text.find(label);
  return at == text.npos ? 0 : std::atol(text.c_str() + at + std::strlen(label));
}

bool is_on_current_device(uintptr_t address, size_t bytes) {
  const Region* region = region_of(address, bytes);
  return region && region->kind == Kind::DEVICE && region->device == current->index;
}

// A real driver would take ordinary host memory too, but might wait for the stream to do so.
Result check_copy(const void* host, uintptr_t device, size_t bytes) {
  if (!is_on_current_device(device, bytes)) {
    return refuse(INVALID_VALUE, "a copy of %zu bytes is not within an allocation of device %d",
                  bytes, current->index);
  }
  const Region* region = region_of(reinterpret_cast<uintptr_t>(host), bytes);
  if (!region || (region->kind != Kind::PINNED && region->kind != Kind::MAPPED)) {
    return refuse(INVALID_VALUE, "a copy of %zu bytes is not within pinned memory", bytes);
  }
  return SUCCESS;
}

void queue_copy(Stream* stream, void* to, const void* from, size_t bytes) {
  stream->queue.push_back([=] {
    std::memcpy(to, from, bytes);
    return true;
  });
}

void queue_launch(Stream* stream, const Launch& launch) {
  if (!dry) stream->queue.push_back([launch] { return run(launch); });
}

// The parameters in a PTX entry's heading, laid out as the fields of a struct.
std::vector<Range> parameters_of(const std::string& heading) {
  std::vector<Range> all;
  size_t end = 0;
  for (size_t at = 0; (at = heading.find(".param ", at)) != heading.npos; at++) {
    std::string one = heading.substr(at, heading.find_first_of(",)", at) - at);
    size_t array = number_after(one, "["), scalar = std::atol(one.c_str() + 9) / 8;
    size_t start = array ? end : (end + scalar - 1) / scalar * scalar;
    all.push_back({start, array ? array : scalar});
    end = start + all.back().bytes;
  }
  return all;
}

Result prepare(const Call& call, Launch& launch) {
  Kernel* kernel = call.function->kernel;
  auto [x, y, z] = call.grid;
  if (x < 1 || x > INT32_MAX || y < 1 || y > 65535 || z < 1 || z > 65535 || call.block.x < 1 ||
      call.block.x > call.function->max_threads || call.shared_bytes > call.function->max_shared_bytes) {
    return refuse(INVALID_VALUE, "%s cannot run %u x %u x %u blocks of %u threads and %u shared bytes",
                  kernel->name.c_str(), x, y, z, call.block.x, call.shared_bytes);
  }
  if (call.block.y != 1 || call.block.z != 1 || !call.parameters || call.extra) {
    return refuse(INVALID_VALUE, "%s: only flat blocks and kernelParams are emulated",
                  kernel->name.c_str());
  }
  launch = {kernel, current->index, call.grid, call.block.x, call.shared_bytes,
            std::vector<char>(kernel->parameter_bytes)};
  char** given = call.parameters;
  for (Range field : call.function->parameters) {
    std::memcpy(launch.parameters.data() + field.start, *given++, field.bytes);
  }
  return SUCCESS;
}

// A node comes as soon as it may, so that a dependency that is missing shows.
void schedule(Node* node, std::set<Node*>& done, std::vector<Launch>& order) {
  if (!done.insert(node).second) return;
  for (auto earlier = node->after.rbegin(); earlier != node->after.rend(); ++earlier) {
    schedule(*earlier, done, order);
  }
  order.push_back(node->launch);
}

Result finish_all_streams() {
  for (Stream* stream : current->streams) {
    if (Result result = stream->run_until(stream->end())) return result;
  }
  return SUCCESS;
}

}  // namespace

#define INITIALIZED                       \
  std::lock_guard<std::mutex> held(lock); \
  if (!devices) return refuse(NOT_INITIALIZED, "%s before cuInit", __func__)

#define ABOUT(device) \
  INITIALIZED;        \
  if (device < 0 || device >= device_count) return INVALID_DEVICE

#define IN_CONTEXT                                                                           \
  INITIALIZED;                                                                               \
  if (!current) return refuse(INVALID_CONTEXT, "%s on a thread with no context", __func__); \
  if (current->holders == 0) return refuse(INVALID_CONTEXT, "%s after release", __func__);  \
  if (current->broken) return ILLEGAL_ADDRESS

#define OWNED(handle)                          \
  if (!handle || handle->device != current) \
  return refuse(INVALID_HANDLE, "%s: the " #handle " is not of the current context", __func__)

#pragma GCC visibility push(default)
extern "C" {

Result cuInit(unsigned) {
  std::lock_guard<std::mutex> held(lock);
  if (device_count <= 0) return NO_DEVICE;
  if (devices) return SUCCESS;
  Counts* counts = open_counts(device_count);
  if (!counts) return refuse(OPERATING_SYSTEM, "cannot write in STAND_IN_COUNTS");
  devices = new Device[device_count];
  for (int i = 0; i < device_count; i++) devices[i] = {i, counts + i, false, {}, 0};
  return SUCCESS;
}

Result cuDriverGetVersion(int* version) {
  *version = driver_version;
  return SUCCESS;
}

Result cuDeviceGetCount(int* count) {
  INITIALIZED;
  *count = device_count;
  return SUCCESS;
}

Result cuDeviceGet(int* device, int index) {
  ABOUT(index);
  *device = index;
  return SUCCESS;
}

Result cuDeviceGetName(char* name, int length, int device) {
  ABOUT(device);
  std::snprintf(name, length, "Stand-in (emulated on the CPU)");
  return SUCCESS;
}

Result cuDeviceGetAttribute(int* value, int attribute, int device) {
  ABOUT(device);
  switch (attribute) {
    case MULTIPROCESSOR_COUNT: *value = multiprocessors; return SUCCESS;
    case CAPABILITY_MAJOR: *value = capability / 10; return SUCCESS;
    case CAPABILITY_MINOR: *value = capability % 10; return SUCCESS;
    case COMPUTE_MODE: *value = exclusive ? EXCLUSIVE_PROCESS : 0; return SUCCESS;
    case SHARED_MEMORY_OPT_IN: *value = most_shared_bytes; return SUCCESS;
    default: return refuse(INVALID_VALUE, "attribute %d is not emulated", attribute);
  }
}

Result cuDeviceTotalMem_v2(size_t* bytes, int device) {
  ABOUT(device);
  *bytes = total_bytes;
  return SUCCESS;
}

Result cuDevicePrimaryCtxRetain(Device** context, int device) {
  ABOUT(device);
  *context = &devices[device];
  devices[device].holders++;
  devices[device].counts->contexts++;
  return SUCCESS;
}

Result cuDevicePrimaryCtxRelease_v2(int device) {
  ABOUT(device);
  if (devices[device].holders == 0) return refuse(INVALID_CONTEXT, "the context is not retained");
  devices[device].holders--;
  devices[device].counts->releases++;
  return SUCCESS;
}

Result cuCtxSetCurrent(Device* context) {
  INITIALIZED;
  current = context;
  return SUCCESS;
}

Result cuStreamCreate(Stream** stream, unsigned) {
  IN_CONTEXT;
  *stream = current->streams.emplace_back(new Stream{current, {}, 0});
  current->counts->streams++;
  return SUCCESS;
}

Result cuStreamSynchronize(Stream* stream) {
  IN_CONTEXT;
  OWNED(stream);
  current->counts->waits++;
  return stream->run_until(stream->end());
}

// Handles are never deleted, so that the use of one that has been destroyed is refused.
#define DESTROY(function, Handle)   \
  Result function(Handle* handle) { \
    IN_CONTEXT;                     \
    OWNED(handle);                  \
    handle->device = nullptr;       \
    return SUCCESS;                 \
  }

DESTROY(cuEventDestroy_v2, Event)
DESTROY(cuModuleUnload, Module)
DESTROY(cuGraphDestroy, Graph)
DESTROY(cuGraphExecDestroy, Executable)

Result cuStreamDestroy_v2(Stream* stream) {
  IN_CONTEXT;
  OWNED(stream);
  if (Result result = stream->run_until(stream->end())) return result;
  current->streams.erase(std::find(current->streams.begin(), current->streams.end(), stream));
  stream->device = nullptr;
  return SUCCESS;
}

Result cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
  IN_CONTEXT;
  OWNED(stream);
  OWNED(event);
  stream->queue.push_back([at = *event] {
    return !at.stream || at.stream->run_until(at.position) == SUCCESS;
  });
  return SUCCESS;
}

Result cuEventCreate(Event** event, unsigned) {
  IN_CONTEXT;
  *event = new Event{current, nullptr, 0};
  current->counts->events++;
  return SUCCESS;
}

Result cuEventRecord(Event* event, Stream* stream) {
  IN_CONTEXT;
  OWNED(event);
  OWNED(stream);
  *event = {current, stream, stream->end()};
  return SUCCESS;
}

Result cuEventSynchronize(Event* event) {
  IN_CONTEXT;
  OWNED(event);
  if (!event->stream || event->stream->done >= event->position) return SUCCESS;
  current->counts->waits++;
  return event->stream->run_until(event->position);
}

Result cuMemGetInfo_v2(size_t* free, size_t* total) {
  IN_CONTEXT;
  *free = total_bytes - current->counts->live_bytes;
  *total = total_bytes;
  return SUCCESS;
}

Result cuMemAlloc_v2(uintptr_t* address, size_t bytes) {
  IN_CONTEXT;
  if (bytes == 0) return refuse(INVALID_VALUE, "cuMemAlloc of no bytes");
  if (bytes > total_bytes - current->counts->live_bytes) return OUT_OF_MEMORY;
  *address = allocate(bytes, Kind::DEVICE, current->index);
  if (!*address) return OUT_OF_MEMORY;
  current->counts->allocations++;
  current->counts->live_bytes += bytes;
  return SUCCESS;
}

Result cuMemFree_v2(uintptr_t address) {
  IN_CONTEXT;
  if (!is_on_current_device(address, 1) || region_of(address, 1)->start != address) {
    return refuse(INVALID_VALUE, "cuMemFree of %#zx, which is no allocation of device %d", address,
                  current->index);
  }
  if (Result result = finish_all_streams()) return result;
  current->counts->frees++;
  current->counts->live_bytes -= region_of(address, 1)->bytes;
  release(address);
  return SUCCESS;
}

Result cuMemHostAlloc(uintptr_t* address, size_t bytes, unsigned flags) {
  IN_CONTEXT;
  Kind kind = flags & HOST_ALLOC_DEVICE_MAP ? Kind::MAPPED : Kind::PINNED;
  *address = allocate(bytes, kind, current->index);
  if (!*address) return OUT_OF_MEMORY;
  current->counts->host_allocations++;
  return SUCCESS;
}

Result cuMemFreeHost(uintptr_t address) {
  IN_CONTEXT;
  const Region* region = region_of(address, 1);
  if (!region || region->start != address || region->kind == Kind::DEVICE) {
    return refuse(INVALID_VALUE, "cuMemFreeHost of %#zx, which is not pinned", address);
  }
  release(address);
  return SUCCESS;
}

Result cuMemHostGetDevicePointer_v2(uintptr_t* address, uintptr_t host, unsigned) {
  IN_CONTEXT;
  const Region* region = region_of(host, 1);
  if (!region || region->kind != Kind::MAPPED) {
    return refuse(INVALID_VALUE, "%#zx is not in mapped host memory", host);
  }
  *address = host;
  return SUCCESS;
}

Result cuMemcpyHtoDAsync_v2(uintptr_t to, const void* from, size_t bytes, Stream* stream) {
  IN_CONTEXT;
  OWNED(stream);
  if (Result result = check_copy(from, to, bytes)) return result;
  queue_copy(stream, reinterpret_cast<void*>(to), from, bytes);
  current->counts->uploads++;
  current->counts->uploaded_bytes += bytes;
  return SUCCESS;
}

Result cuMemcpyDtoHAsync_v2(void* to, uintptr_t from, size_t bytes, Stream* stream) {
  IN_CONTEXT;
  OWNED(stream);
  if (Result result = check_copy(to, from, bytes)) return result;
  if (dry) {
    std::memset(to, 0x3F, bytes);
  } else {
    queue_copy(stream, to, reinterpret_cast<void*>(from), bytes);
  }
  current->counts->downloads++;
  current->counts->downloaded_bytes += bytes;
  return SUCCESS;
}

Result cuModuleLoadDataEx(Module** module, const char* ptx, unsigned count, const int* options,
                          void** values) {
  IN_CONTEXT;
  char name[64];
  if (std::sscanf(ptx, "// Generated from %63[^.].cu", name) != 1) {
    if (count == 2 && options[0] == ERROR_LOG && options[1] == ERROR_LOG_BYTES) {
      std::snprintf(static_cast<char*>(values[0]), reinterpret_cast<size_t>(values[1]),
                    "line 1 does not name the source");
    }
    return INVALID_PTX;
  }
  long target = number_after(ptx, ".target sm_");
  if (target > capability) {
    return refuse(INVALID_PTX, "%s needs capability %ld, not %d", name, target, capability);
  }
  *module = new Module{current, name, ptx};
  current->counts->modules++;
  return SUCCESS;
}

Result cuModuleGetFunction(Function** function, Module* module, const char* name) {
  IN_CONTEXT;
  OWNED(module);
  Kernel* kernel = find_kernel(module->name, name);
  size_t entry = module->ptx.find(std::string(".entry ") + name + "(");
  if (!kernel || entry == std::string::npos) {
    return refuse(NOT_FOUND, "%s.%s has no kernel %s", module->name.c_str(), kernel ? "ptx" : "cu",
                  name);
  }
  std::string heading = module->ptx.substr(entry, module->ptx.find('{', entry) - entry);
  std::vector<Range> parameters = parameters_of(heading);
  size_t bytes = parameters.empty() ? 0 : (parameters.back().start + parameters.back().bytes + 7) / 8 * 8;
  if (bytes != kernel->parameter_bytes || bytes > MAX_PARAMETER_BYTES) {
    return refuse(INVALID_PTX, "%s takes %zu bytes in its PTX and %zu in its source",
                  kernel->name.c_str(), bytes, kernel->parameter_bytes);
  }
  unsigned bound = number_after(heading, ".maxntid ");
  *function = new Function{current, kernel, bound > 0 ? std::min(bound, MAX_THREADS) : MAX_THREADS,
                           48 << 10, parameters};
  current->counts->functions++;
  return SUCCESS;
}

Result cuFuncSetAttribute(Function* function, int attribute, unsigned value) {
  IN_CONTEXT;
  OWNED(function);
  if (attribute != MAX_DYNAMIC_SHARED || value > most_shared_bytes) return INVALID_VALUE;
  function->max_shared_bytes = value;
  return SUCCESS;
}

Result cuLaunchKernel(Function* function, unsigned x, unsigned y, unsigned z, unsigned threads,
                      unsigned threads_y, unsigned threads_z, unsigned shared_bytes, Stream* stream,
                      char** parameters, void** extra) {
  IN_CONTEXT;
  OWNED(function);
  OWNED(stream);
  Launch launch;
  Call call{function, {x, y, z}, {threads, threads_y, threads_z}, shared_bytes, parameters, extra};
  if (Result result = prepare(call, launch)) return result;
  queue_launch(stream, launch);
  current->counts->launches++;
  return SUCCESS;
}

Result cuGraphCreate(Graph** graph, unsigned) {
  IN_CONTEXT;
  *graph = new Graph{current, {}};
  return SUCCESS;
}

Result cuGraphAddKernelNode_v2(Node** node, Graph* graph, Node** after, size_t count, const Call* call) {
  IN_CONTEXT;
  OWNED(graph);
  OWNED(call->function);
  Launch launch;
  if (Result result = prepare(*call, launch)) return result;
  *node = &graph->nodes.emplace_back(Node{launch, {after, after + count}});
  return SUCCESS;
}

Result cuGraphInstantiateWithFlags(Executable** executable, Graph* graph, uint64_t) {
  IN_CONTEXT;
  OWNED(graph);
  *executable = new Executable{current, {}};
  std::set<Node*> done;
  for (auto node = graph->nodes.rbegin(); node != graph->nodes.rend(); ++node) {
    schedule(&*node, done, (*executable)->launches);
  }
  return SUCCESS;
}

Result cuGraphLaunch(Executable* executable, Stream* stream) {
  IN_CONTEXT;
  OWNED(executable);
  OWNED(stream);
  for (const Launch& launch : executable->launches) queue_launch(stream, launch);
  current->counts->replays++;
  return SUCCESS;
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace stand_in
