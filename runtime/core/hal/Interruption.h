//===- Interruption.h - Ending the waits of a rank early --------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_HAL_INTERRUPTION_H
#define SEQPAR_RUNTIME_CORE_HAL_INTERRUPTION_H

#include "core/base/Status.h"

#include <chrono>
#include <functional>
#include <mutex>

namespace seqpar::runtime {

/// The first reason why a rank should stop. It stays for good.
class Interruption {
public:
  /// Any thread may call these two.
  void raise(const Status &reason) {
    std::scoped_lock lock(mutex);
    if (!first.failed())
      first = reason;
  }
  Status get() {
    std::scoped_lock lock(mutex);
    return first;
  }

  /// For reasons that only the thread of the forward can ask for.
  void setSource(std::function<Status()> ask) { source = std::move(ask); }

  /// As `get`, but now and then it asks the source first.
  Status poll() {
    if (Clock::time_point now = Clock::now(); source && now >= nextTurn) {
      nextTurn = now + interval;
      raise(source());
    }
    return get();
  }

  /// So that a short forward never asks.
  void postpone() { nextTurn = Clock::now() + interval; }

private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds interval{100};

  std::mutex mutex;
  Status first;
  std::function<Status()> source;
  Clock::time_point nextTurn;
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_HAL_INTERRUPTION_H
