//===- ABIGpu.cpp - The functions of the ABI for GPUs ---------------------===//

#include "core/program/ABISupport.h"

#include <cstring>

using namespace seqpar::runtime;

SeqparStatus seqparGetFault(SeqparForward *forward, SeqparFault **fault) {
  return guarded(forward, nullptr, [&](Forward &state) {
    *fault = state.getDevice().getFault();
    return success();
  });
}

SeqparStatus seqparLaunch(SeqparForward *forward, SeqparSite site,
                          const char *kernel, int64_t blocks, int64_t threads,
                          void **arguments) {
  return traced(forward, Activity::Kernel, site, [&](ProgramForward &state) {
    return state.kernels
               ? state.kernels->launch(kernel, blocks, threads, arguments)
               : failure("the program has no kernels");
  });
}

SeqparStatus seqparConstant(SeqparForward *forward, SeqparSite site,
                            const SeqparTensor *constant, void **data) {
  return guarded(forward, site, [&](ProgramForward &state) {
    SEQPAR_LET(view, getView(constant));
    SEQPAR_LET(resident, state.constants->get(state.getDevice(), view));
    *data = resident.data;
    return success();
  });
}

SeqparStatus seqparLoad(SeqparForward *forward, SeqparSite site,
                        const void *element, int64_t bytes, void *value) {
  return guarded(forward, site, [&](Forward &state) {
    auto *address = static_cast<std::byte *>(const_cast<void *>(element));
    SEQPAR_LET(copy, state.getDevice().download({address, address + bytes}));
    std::memcpy(value, copy.get(), bytes);
    return success();
  });
}

SeqparStatus seqparStore(SeqparForward *forward, SeqparSite site, void *element,
                         int64_t bytes, const void *value) {
  return guarded(forward, site, [&](Forward &state) {
    const auto *address = static_cast<const std::byte *>(value);
    return state.getDevice().store({address, address + bytes}, element);
  });
}
