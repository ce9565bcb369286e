// Rank 0's sign of life. It comes from the courier's thread, so it goes on however busy JavaScript is,
// and stops only with the process or the network.
#pragma once

#include <mpi.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

namespace graphgroup {

// Only the thread that calls MPI may use it.
class Heartbeat {
 public:
  Heartbeat(int rank, int size, int tag, std::atomic<unsigned>& heard)
      : isLeader_(rank == 0), tag_(tag), heard_(heard), sends_(size - 1, MPI_REQUEST_NULL) {}

  // Sends a beat if one is due, or counts those that have come.
  void keepUp() {
    if (Clock::now() < due_) return;
    due_ = Clock::now() + kPeriod;
    isLeader_ ? send() : receive();
  }

  // MPI may be finalized only when every message has been received, so the last beat says that it is.
  void finish() {
    if (isLeader_) {
      MPI_Waitall(sends_.size(), sends_.data(), MPI_STATUSES_IGNORE);
      for (size_t i = 0; i < sends_.size(); i++) MPI_Send(&kLast, 1, MPI_CHAR, i + 1, tag_, MPI_COMM_WORLD);
    } else {
      for (receive(); latest_ != kLast; receive()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::duration kPeriod = std::chrono::milliseconds(100);
  static constexpr char kAlive = 0, kLast = 1;

  void send() {
    for (size_t i = 0; i < sends_.size(); i++) {
      // Beats for a rank that does not take them must not pile up.
      int hasEnded;
      MPI_Test(&sends_[i], &hasEnded, MPI_STATUS_IGNORE);
      if (hasEnded) MPI_Issend(&kAlive, 1, MPI_CHAR, i + 1, tag_, MPI_COMM_WORLD, &sends_[i]);
    }
  }

  void receive() {
    int isThere;
    MPI_Iprobe(0, tag_, MPI_COMM_WORLD, &isThere, MPI_STATUS_IGNORE);
    if (!isThere) return;
    MPI_Recv(&latest_, 1, MPI_CHAR, 0, tag_, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    heard_++;
  }

  const bool isLeader_;
  const int tag_;
  std::atomic<unsigned>& heard_;
  // One for each other rank.
  std::vector<MPI_Request> sends_;
  Clock::time_point due_;
  char latest_ = kAlive;
};

}  // namespace graphgroup
