//===- Machine.cpp - Settings, the log and the streams --------------------===//

#include "Machine.h"

#include <algorithm>
#include <atomic>
#include <fstream>
#include <iostream>
#include <map>
#include <thread>
#include <unistd.h>

using namespace doubles;

void doubles::refuse(const std::string &reason) {
  std::cerr << "CUDA double: " + reason + "\n";
  _exit(70);
}

std::string doubles::getSetting(const char *name, const char *fallback) {
  const char *value =
      std::getenv((std::string("SEQPAR_DOUBLES_") + name).c_str());
  return value ? value : fallback;
}

bool doubles::isPlanted(const std::string &fault) {
  static const std::string planted = getSetting("FAULT");
  return planted == fault;
}

static std::recursive_mutex &getMutex() {
  static auto *mutex = new std::recursive_mutex();
  return *mutex;
}

std::unique_lock<std::recursive_mutex> doubles::lockMachine() {
  return std::unique_lock(getMutex());
}

std::minstd_rand &doubles::getRandom() {
  static std::minstd_rand random(std::stoul(getSetting("SEED", "1")) * 7919 +
                                 getCurrentDevice());
  return random;
}

int &doubles::getCurrentDevice() {
  thread_local int device = 0;
  return device;
}

int &doubles::getGroupDepth() {
  thread_local int depth = 0;
  return depth;
}

void doubles::log(cudaStream_t stream, const std::string &event) {
  static const std::string stem = getSetting("LOG");
  if (stem.empty())
    return;
  static std::ofstream file(stem + "." + std::to_string(getCurrentDevice()));
  file << (stream ? std::to_string(resolve(stream)->number) : "host") << ' '
       << event << '\n'
       << std::flush;
}

/// Never freed, since a destroyed stream still finishes its work.
static std::vector<cudaStream_t> &getStreams() {
  static auto *streams = new std::vector<cudaStream_t>();
  return *streams;
}

cudaStream_t doubles::createStream() {
  static int count = 0;
  return getStreams().emplace_back(
      new CUstream_st{count++, getCurrentDevice(), {}});
}

cudaStream_t doubles::resolve(cudaStream_t handle) {
  if (handle != cudaStreamLegacy)
    return handle;
  static auto *byDevice = new std::map<int, cudaStream_t>();
  cudaStream_t &legacy = (*byDevice)[getCurrentDevice()];
  if (!legacy)
    legacy =
        getStreams().emplace_back(new CUstream_st{-1, getCurrentDevice(), {}});
  return legacy;
}

static std::atomic<int> numBlockedThreads = 0;

bool doubles::isAnyQueueFull() { return numBlockedThreads != 0; }

/// Returns false, after a pause for other threads, if `stream` is stuck.
static bool advanceOrPause(cudaStream_t stream) {
  if (advance(stream))
    return true;
  getMutex().unlock();
  std::this_thread::sleep_for(std::chrono::microseconds(100));
  getMutex().lock();
  return false;
}

void doubles::finishAllStreams() {
  // By number, since another thread may add a stream during a pause.
  for (size_t finished = 0; finished < getStreams().size();)
    finished += advanceOrPause(getStreams()[finished]);
}

void doubles::enqueue(cudaStream_t stream, Work work) {
  stream = resolve(stream);
  require(std::ranges::count(getStreams(), stream) != 0,
          "work was put on the null stream, or on none");
  require(getGroupDepth() == 0, "CUDA was called inside an NCCL group");
  require(!stream->awaitsNccl,
          "a stream was used while an NCCL call on it was in progress");
  constexpr size_t capacity = 4096;
  if (stream->queue.size() >= capacity) {
    ++numBlockedThreads;
    while (stream->queue.size() >= capacity)
      advanceOrPause(stream);
    --numBlockedThreads;
  }
  stream->queue.push_back(std::move(work));
  stream->hasNews = true;
}

void doubles::enqueueTask(cudaStream_t stream, std::function<void()> task) {
  enqueue(stream, [task = std::move(task)] {
    openDeviceMemory();
    task();
    return true;
  });
}

bool doubles::advance(cudaStream_t stream) {
  std::vector<cudaStream_t> order = getStreams();
  for (bool hasMoved = true; hasMoved && !stream->queue.empty();) {
    hasMoved = false;
    // Each stream runs as far ahead of the others as its events let it.
    std::ranges::shuffle(order, getRandom());
    for (cudaStream_t next : order)
      for (; !next->queue.empty() && next->queue.front()(); hasMoved = true)
        next->queue.pop_front();
  }
  closeDeviceMemory();
  return stream->queue.empty();
}
