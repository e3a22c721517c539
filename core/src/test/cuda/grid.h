// Runs a launch on the calling thread. The driver's lock lets one run at a time.
#pragma once

#include <string>
#include <vector>

#include "device.h"
#include "memory.h"

namespace stand_in {

constexpr unsigned MAX_THREADS = 1024;
constexpr size_t MAX_PARAMETER_BYTES = 4096;

struct Kernel {
  std::string name;
  size_t parameter_bytes;
  Body body;
  // The __shared__ arrays that it has been seen to use.
  std::vector<Range> shared;
};

struct Launch {
  Kernel* kernel;
  int device;
  dim3 grid;
  unsigned threads, shared_bytes;
  std::vector<char> parameters;
};

// Null if the module's source has no such kernel.
Kernel* find_kernel(const std::string& module, const std::string& name);

// False after a violation, which it has described on stderr.
bool run(const Launch& launch);

}  // namespace stand_in
