//===- TransportCommunicator.cpp - Ranks that talk through Python ---------===//

#include "TransportCommunicator.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

using namespace seqpar::runtime;
namespace nb = nanobind;

template <typename Body>
static auto callPython(Body body) -> decltype(body()) {
  nb::gil_scoped_acquire lock;
  try {
    return body();
  } catch (const nb::python_error &error) {
    std::string message = nb::str(error.value()).c_str();
    return failure(message.empty() ? nb::type_name(error.type()).c_str()
                                   : message);
  }
}

static void addMessage(nb::list &messages, int peer,
                       std::span<const std::byte> bytes) {
  // PyTorch takes only views that can be written.
  nb::ndarray<nb::array_api, uint8_t> view(
      const_cast<std::byte *>(bytes.data()), {bytes.size()});
  messages.append(nb::make_tuple(peer, view.cast(nb::rv_policy::reference)));
}

namespace {
class TransportCommunicator final : public Communicator {
public:
  explicit TransportCommunicator(nb::object given)
      : transport(std::move(given)),
        rank(nb::cast<int>(transport.attr("rank"))),
        numRanks(nb::cast<int>(transport.attr("size"))) {}

  int getRank() const override { return rank; }
  int getNumRanks() const override { return numRanks; }

  Result<std::vector<int64_t>> allGather(const Group &group,
                                         std::span<const int64_t> words,
                                         Seconds) override {
    return callPython([&]() -> Result<std::vector<int64_t>> {
      return nb::cast<std::vector<int64_t>>(transport.attr("gather")(
          std::vector(words.begin(), words.end()), group.ranks));
    });
  }

  Status exchange(const Group &group, std::span<const Transfer> transfers,
                  Seconds) override {
    SEQPAR_TRY(callPython([&] {
      nb::list sends, receives;
      for (int64_t place = 0; place < group.size(); ++place) {
        if (place == group.place)
          continue;
        addMessage(sends, group.ranks[place], transfers[place].send);
        addMessage(receives, group.ranks[place], transfers[place].receive);
      }
      transport.attr("start")(sends, receives);
      return success();
    }));
    return finishShift();
  }

  Status startShift(const Group &group, const Transfer &hop, Seconds) override {
    return callPython([&] {
      nb::list sends, receives;
      addMessage(sends, group.ranks[(group.place + 1) % group.size()],
                 hop.send);
      addMessage(receives,
                 group.ranks[(group.place + group.size() - 1) % group.size()],
                 hop.receive);
      transport.attr("start")(sends, receives);
      return success();
    });
  }

  Status finishShift() override {
    return callPython([&] {
      transport.attr("finish")();
      return success();
    });
  }

  /// The process group is the caller's, so the other ranks reach their
  /// deadline.
  void abort(const std::string &) override {}

private:
  nb::object transport;
  int rank;
  int numRanks;
};
} // namespace

std::unique_ptr<Communicator>
seqpar::python::createTransportCommunicator(nb::object transport) {
  return std::make_unique<TransportCommunicator>(std::move(transport));
}
