// What has been counted, by the name of the addon's function that asked for it.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace counting {

enum class Mode {
  // The emulation does all the work, so that a run starts as it always does, with its checks.
  kEmulating,
  // Work is only noted.
  kIdle,
  // Some blocks of each launch run, and their loads and stores are watched.
  kTracing,
};

// One kernel, product or copy.
struct Launch {
  const char* call;
  const char* kind;
  double bytes;
  double flop;
};

struct Calls {
  double count = 0;
  double waits = 0;
  double seconds = 0;
};

struct Ledger {
  // Guards all the rest, and the arrays of memory.h.
  std::mutex mutex;
  Mode mode = Mode::kEmulating;
  // The most blocks of a launch that run.
  uint64_t sampleSize = 0;
  std::vector<Launch> launches;
  std::map<const char*, Calls> calls;
  // The threads that have called the addon.
  std::set<int> threads;
};

// Never destroyed, because worker threads may still call while the process exits.
inline Ledger& ledger = *new Ledger;

// The addon's function that this thread is in.
inline thread_local const char* currentCall = "";

}  // namespace counting
