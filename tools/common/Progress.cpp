//===- Progress.cpp - A line on a terminal for long steps -----------------===//

#include "Progress.h"

#include <cstdlib>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

using namespace seqpar;
using namespace std::chrono;

std::string seqpar::findTerminal() {
  const char *kind = std::getenv("TERM");
  const char *path = ttyname(STDERR_FILENO);
  bool isInBackground =
      tcgetpgrp(STDERR_FILENO) > 0 && tcgetpgrp(STDERR_FILENO) != getpgrp();
  if (!path || isInBackground || (kind && std::string_view(kind) == "dumb"))
    return "";
  return path;
}

Progress::Progress(const std::string &terminal) {
  if (!terminal.empty())
    descriptor =
        open(terminal.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
  if (descriptor >= 0)
    thread = std::thread(&Progress::redrawUntilDone, this);
}

Progress::~Progress() {
  if (descriptor < 0)
    return;
  hide();
  {
    std::scoped_lock lock(mutex);
    isDone = true;
  }
  ended.notify_one();
  thread.join();
  close(descriptor);
}

void Progress::show(std::string text) {
  std::scoped_lock lock(mutex);
  step = std::move(text);
}

void Progress::hide() {
  std::scoped_lock lock(mutex);
  step.clear();
  if (isVisible)
    draw("");
}

/// The cursor goes back to the start, where other output overwrites the line.
void Progress::draw(const std::string &text) {
  winsize window{};
  ioctl(descriptor, TIOCGWINSZ, &window);
  // A line that wraps could not be erased.
  size_t width = window.ws_col == 0 ? text.size() : window.ws_col - 1;
  std::string line = "\r\033[K" + text.substr(0, width) + "\r";
  isVisible = write(descriptor, line.data(), line.size()) > 0 && !text.empty();
}

void Progress::redrawUntilDone() {
  steady_clock::time_point start = steady_clock::now();
  std::unique_lock lock(mutex);
  while (!ended.wait_for(lock, milliseconds(250), [&] { return isDone; })) {
    auto elapsed = duration_cast<seconds>(steady_clock::now() - start).count();
    if (elapsed > 0 && !step.empty())
      draw(step + " (" + std::to_string(elapsed) + " s)");
  }
}
