// What the process has asked of each device. If STAND_IN_COUNTS names a folder, the counts live in
// a file there that is named for the process, so a test can read them even once it has been killed.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>

namespace stand_in {

// In the order of Calls.java.
struct Counts {
  int64_t contexts, streams, events, modules, functions, launches, waits;
  int64_t allocations, frees, live_bytes, host_allocations;
  int64_t uploads, uploaded_bytes, downloads, downloaded_bytes, violations;
  int64_t releases, replays;
};

// Null if the file cannot be made.
inline Counts* open_counts(int devices) {
  const char* folder = std::getenv("STAND_IN_COUNTS");
  if (!folder) return new Counts[devices]();
  std::string path = std::string(folder) + "/" + std::to_string(getpid());
  size_t bytes = devices * sizeof(Counts);
  int file = open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC, 0600);
  if (file < 0) return nullptr;
  void* counts = ftruncate(file, bytes) == 0
                     ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                     : MAP_FAILED;
  close(file);
  return counts == MAP_FAILED ? nullptr : static_cast<Counts*>(counts);
}

}  // namespace stand_in
