//===- CallbackCommunicator.h - The caller's transport ----------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_MODEL_CALLBACKCOMMUNICATOR_H
#define SEQPAR_RUNTIME_MODEL_CALLBACKCOMMUNICATOR_H

#include "core/hal/PeerCommunicator.h"
#include "seqpar-runtime/Model.h"

#include <memory>

namespace seqpar::runtime {

class CallbackCommunicator final : public PeerCommunicator {
public:
  static Result<std::unique_ptr<Communicator>>
  create(const SeqparCommunicator &callbacks);

  void abort(const std::string &reason) override;

private:
  explicit CallbackCommunicator(const SeqparCommunicator &callbacks)
      : PeerCommunicator(callbacks.rank, callbacks.numRanks),
        callbacks(callbacks) {}

  Status start(std::span<const Message> sends,
               std::span<const Message> receives) override;
  Status finish(Seconds timeout) override;

  SeqparCommunicator callbacks;
  /// The sends and then the receives of the current round.
  std::vector<SeqparMessage> round;
  /// No round follows one that has failed.
  Status status;
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_MODEL_CALLBACKCOMMUNICATOR_H
