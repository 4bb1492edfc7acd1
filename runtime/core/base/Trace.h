//===- Trace.h - What a rank spent its time on ------------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_BASE_TRACE_H
#define SEQPAR_RUNTIME_CORE_BASE_TRACE_H

#include "seqpar-runtime/ABI.h"

#include <chrono>
#include <vector>

namespace seqpar::runtime {

enum class Activity : uint8_t {
  Forward,
  Lengths,
  Kernel,
  Matmul,
  Attention,
  Copy,
  Exchange,
  Wait
};

/// Spans of the calling thread, which nest. On a GPU that is the time to
/// enqueue.
class Trace {
public:
  using Clock = std::chrono::steady_clock;

  struct Span {
    Activity activity;
    /// May be null, and lives as long as the program.
    SeqparSite site;
    Clock::time_point begin, end;
  };

  /// Records its own lifetime, unless there is no trace.
  class Scope {
  public:
    Scope(Trace *given, Activity activity, SeqparSite site = nullptr) {
      if (!given || given->isFull())
        return;
      position = given->spans.size();
      given->spans.push_back({activity, site, Clock::now(), {}});
      trace = given;
    }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope() {
      if (trace)
        trace->spans[position].end = Clock::now();
    }

  private:
    Trace *trace = nullptr;
    size_t position = 0;
  };

  static constexpr size_t maxSpans = 200000;
  bool isFull() const { return spans.size() == maxSpans; }

  /// In the order in which they began.
  const std::vector<Span> &getSpans() const { return spans; }

private:
  std::vector<Span> spans;
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_BASE_TRACE_H
