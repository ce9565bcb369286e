// The one thread that calls MPI. It moves messages and arrays while JavaScript goes on.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "heartbeat.h"

namespace graphgroup {

struct Transfer {
  // A message is bytes, and may come at any time. For floats, the other rank must ask too.
  enum Kind { kSendMessage, kReceiveMessage, kSendFloats, kReceiveFloats } kind;
  double id;
  int rank;
  int count;
  // The caller's, who keeps them until the transfer has ended.
  float* floats;
  std::vector<char> bytes;
};

class Courier {
 public:
  int rank = 0, size = 0;
  // Those that have come from rank 0.
  std::atomic<unsigned> heartbeats = 0;

  // Returns when all ranks have started. `ended` is called on the courier's thread.
  explicit Courier(std::function<void(Transfer)> ended) : ended_(std::move(ended)) {
    thread_ = std::thread([this] { run(); });
    started_.get_future().wait();
  }

  // Transfers of one kind between two ranks are matched in the order that they are asked for.
  void ask(Transfer transfer) {
    std::lock_guard lock(mutex_);
    asked_.push_back(std::move(transfer));
    wake_.notify_one();
  }

  // With `finalize` it waits for all ranks. Without, the launcher takes this one's exit for a failure.
  void stop(bool finalize) {
    {
      std::lock_guard lock(mutex_);
      isStopping_ = true;
      finalizes_ = finalize;
      wake_.notify_one();
    }
    thread_.join();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int kMessageTag = 0, kFloatsTag = 1, kHeartbeatTag = 2;
  // MPI's own waits spin, which would take a core from a device. This thread sleeps between looks
  // instead, for a share of the time since anything happened.
  static constexpr int kSleepShare = 8;
  static constexpr Clock::duration kShortestSleep = std::chrono::microseconds(50),
                                   kLongestSleep = std::chrono::milliseconds(1);
  // MPI may move an array only while it is being called. One that takes longer waits for another rank.
  static constexpr Clock::duration kEagerTime = std::chrono::seconds(5);

  void run() {
    int provided;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    started_.set_value();

    Heartbeat heartbeat(rank, size, kHeartbeatTag, heartbeats);
    auto lastEvent = Clock::now();
    for (bool stops = false; !stops;) {
      std::vector<Transfer> asked;
      {
        std::unique_lock lock(mutex_);
        wake_.wait_for(lock, sleepAfter(Clock::now() - lastEvent), [this] { return isStopping_ || !asked_.empty(); });
        asked.swap(asked_);
        stops = isStopping_;
      }
      for (auto& transfer : asked) begin(std::move(transfer));
      takeMessages();
      heartbeat.keepUp();
      if (reportEnded() || !asked.empty()) lastEvent = Clock::now();
    }
    if (!finalizes_) return;
    MPI_Waitall(requests_.size(), requests_.data(), MPI_STATUSES_IGNORE);
    heartbeat.finish();
    MPI_Finalize();
  }

  Clock::duration sleepAfter(Clock::duration quiet) const {
    if (!active_.empty() && quiet < kEagerTime) return kShortestSleep;
    return std::clamp(quiet / kSleepShare, kShortestSleep, kLongestSleep);
  }

  void begin(Transfer transfer) {
    const bool isMessage = transfer.kind == Transfer::kSendMessage || transfer.kind == Transfer::kReceiveMessage;
    // A vector's memory stays where it is when the vector is moved.
    void* data = isMessage ? static_cast<void*>(transfer.bytes.data()) : transfer.floats;
    const MPI_Datatype type = isMessage ? MPI_BYTE : MPI_FLOAT;
    const int tag = isMessage ? kMessageTag : kFloatsTag;
    MPI_Request* request = &requests_.emplace_back();
    if (transfer.kind == Transfer::kSendMessage || transfer.kind == Transfer::kSendFloats) {
      MPI_Isend(data, transfer.count, type, transfer.rank, tag, MPI_COMM_WORLD, request);
    } else {
      MPI_Irecv(data, transfer.count, type, transfer.rank, tag, MPI_COMM_WORLD, request);
    }
    active_.push_back(std::move(transfer));
  }

  void takeMessages() {
    // A probe that finds nothing has MPI read the network, so the next may find something.
    for (int misses = 0; misses < 2;) {
      int isThere, count;
      MPI_Status status;
      MPI_Iprobe(MPI_ANY_SOURCE, kMessageTag, MPI_COMM_WORLD, &isThere, &status);
      if (isThere) {
        MPI_Get_count(&status, MPI_BYTE, &count);
        begin({Transfer::kReceiveMessage, 0, status.MPI_SOURCE, count, nullptr, std::vector<char>(count)});
      } else {
        misses++;
      }
    }
  }

  bool reportEnded() {
    const size_t before = active_.size();
    // A short message must not overtake a long one from the same rank.
    std::vector<int> stillSending;
    for (size_t i = 0; i < active_.size();) {
      const bool isIncoming = active_[i].kind == Transfer::kReceiveMessage;
      int hasEnded = 0;
      if (!isIncoming || !std::count(stillSending.begin(), stillSending.end(), active_[i].rank)) {
        MPI_Test(&requests_[i], &hasEnded, MPI_STATUS_IGNORE);
      }
      if (hasEnded) {
        ended_(std::move(active_[i]));
        active_.erase(active_.begin() + i);
        requests_.erase(requests_.begin() + i);
      } else {
        if (isIncoming) stillSending.push_back(active_[i].rank);
        i++;
      }
    }
    return active_.size() < before;
  }

  std::function<void(Transfer)> ended_;
  std::promise<void> started_;
  std::thread thread_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Transfer> asked_;
  bool isStopping_ = false, finalizes_ = false;

  // Only the courier's thread touches these two.
  std::vector<Transfer> active_;
  std::vector<MPI_Request> requests_;
};

}  // namespace graphgroup
