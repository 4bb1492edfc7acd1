//===- CallbackCommunicator.cpp - The caller's transport ------------------===//

#include "model/CallbackCommunicator.h"

using namespace seqpar::runtime;

static Status toStatus(const char *reason) {
  return reason ? failure("the communicator failed: ", reason) : success();
}

Result<std::unique_ptr<Communicator>>
CallbackCommunicator::create(const SeqparCommunicator &callbacks) {
  if (callbacks.rank < 0 || callbacks.rank >= callbacks.numRanks)
    return failure("the communicator has the rank ", callbacks.rank, " of ",
                   callbacks.numRanks);
  if (!callbacks.start || !callbacks.finish)
    return failure("the communicator needs both 'start' and 'finish'");
  return std::unique_ptr<Communicator>(new CallbackCommunicator(callbacks));
}

Status CallbackCommunicator::start(std::span<const Message> sends,
                                   std::span<const Message> receives) {
  SEQPAR_TRY(status);
  round.clear();
  for (std::span<const Message> messages : {sends, receives})
    for (const auto &[peer, bytes] : messages)
      round.push_back(
          {peer, const_cast<std::byte *>(bytes.data()), bytes.size()});
  return status = toStatus(
             callbacks.start(callbacks.user, round.data(), sends.size(),
                             round.data() + sends.size(), receives.size()));
}

Status CallbackCommunicator::finish(Seconds timeout) {
  return status = toStatus(callbacks.finish(callbacks.user, timeout.count()));
}

void CallbackCommunicator::abort(const std::string &reason) {
  if (callbacks.abort)
    callbacks.abort(callbacks.user, reason.c_str());
}
