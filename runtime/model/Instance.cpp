//===- Instance.cpp - The runtime instance behind the C API ---------------===//

#include "model/Instance.h"

#include "model/CallbackCommunicator.h"

#include <algorithm>
#include <cmath>

using namespace seqpar;
using namespace seqpar::runtime;

Result<Seconds> runtime::readTimeout(double seconds, Seconds fallback) {
  if (seconds < 0 || std::isnan(seconds))
    return failure("the time-out must not be ", seconds);
  return seconds == 0 ? fallback : Seconds(seconds);
}

static Result<Allocator> adapt(const SeqparAllocator &given) {
  if (!given.allocate || !given.release)
    return failure("the allocator needs both 'allocate' and 'release'");
  auto allocate = [given](size_t size) -> Memory {
    auto *data = static_cast<std::byte *>(given.allocate(given.user, size));
    if (!data)
      return nullptr;
    return {data, [given, size](std::byte *block) {
              given.release(given.user, block, size);
            }};
  };
  return Allocator{allocate, Allocator::Owner::CachingCaller};
}

Result<std::shared_ptr<SharedEngine>>
SharedEngine::create(const SeqparInstanceOptions &options) {
  SEQPAR_LET(timeout, readTimeout(options.timeout, defaultTimeout));
  if (options.threads < 0 || options.threads > maxThreads)
    return failure("the threads must be from 0 to ", maxThreads);
  if (options.localRank < 0)
    return failure("the local rank must not be negative");
  SEQPAR_LET(engine, cuda::readAttentionEngine(
                         options.attention ? options.attention : "auto"));
  EngineOptions chosen{
      std::max(options.threads, 1),
      {.localRank = options.localRank,
       .stream = options.cudaStream,
       .engine = engine},
      {.communicator = options.ncclCommunicator, .timeout = timeout}};
  if (options.allocator) {
    SEQPAR_LET(allocator, adapt(*options.allocator));
    chosen.allocator = allocator;
  }
  auto shared = std::make_shared<SharedEngine>();
  shared->timeout = timeout;
  if (options.communicator) {
    SEQPAR_LET(created, CallbackCommunicator::create(*options.communicator));
    shared->host = std::move(created);
  } else {
    shared->host = std::make_unique<SoloCommunicator>();
  }
  shared->engine = std::make_unique<Engine>(*shared->host, std::move(chosen));
  return shared;
}

SeqparInstance *seqparInstanceCreate() {
  return new (std::nothrow) SeqparInstance;
}

void seqparInstanceDestroy(SeqparInstance *instance) { delete instance; }

SeqparStatus seqparInstanceOpen(SeqparInstance *instance,
                                const SeqparInstanceOptions *options) {
  return record(instance, [&] {
    constexpr size_t oldestSize =
        offsetof(SeqparInstanceOptions, attention) + sizeof(void *);
    SEQPAR_LET(given, readOptions(options, oldestSize));
    SEQPAR_LET(shared, SharedEngine::create(given));
    if (std::exchange(instance->wasTried, true))
      return failure("an instance can be opened only once; create another");
    SEQPAR_TRY(
        shared->engine->open(std::string(given.device ? given.device : "cpu")));
    instance->shared = std::move(shared);
    return success();
  });
}

const char *seqparInstanceGetError(const SeqparInstance *instance) {
  return instance ? instance->lastStatus.message().c_str()
                  : "the instance is null";
}

void seqparInstanceInterrupt(SeqparInstance *instance, const char *reason) {
  if (!instance || !instance->shared)
    return;
  std::ignore = catchExceptions([&] {
    instance->shared->engine->getInstance().interrupt(
        failure("interrupted: ", reason ? reason : "no reason was given"));
    return success();
  });
}
