//===- Progress.h - A line on a terminal for long steps ---------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_COMMON_PROGRESS_H
#define SEQPAR_TOOLS_COMMON_PROGRESS_H

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace seqpar {

/// Returns the terminal that standard error is, or nothing.
std::string findTerminal();

/// Shows the current step and the time so far, once a second has passed.
class Progress {
public:
  /// Does nothing if `terminal` is empty, or cannot be opened.
  explicit Progress(const std::string &terminal);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress();

  void show(std::string text);
  /// Clears the line until the next step, so that others can print.
  void hide();

private:
  void draw(const std::string &text);
  void redrawUntilDone();

  int descriptor = -1;
  std::mutex mutex;
  std::condition_variable ended;
  std::string step;
  bool isVisible = false;
  bool isDone = false;
  std::thread thread;
};

} // namespace seqpar

#endif // SEQPAR_TOOLS_COMMON_PROGRESS_H
