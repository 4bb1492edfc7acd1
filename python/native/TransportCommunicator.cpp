//===- TransportCommunicator.cpp - Ranks that talk through Python ---------===//

#include "TransportCommunicator.h"

#include "core/hal/PeerCommunicator.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

using namespace seqpar::python;
using namespace seqpar::runtime;
namespace nb = nanobind;

namespace {
class TransportCommunicator final : public PeerCommunicator {
public:
  TransportCommunicator(nb::handle transport, Crossing &crossing)
      : PeerCommunicator(nb::cast<int>(transport.attr("rank")),
                         nb::cast<int>(transport.attr("size"))),
        transport(transport), crossing(crossing) {}

  Result<std::vector<int64_t>> allGather(const Group &group,
                                         std::span<const int64_t> words,
                                         Seconds timeout) override {
    std::vector own(words.begin(), words.end());
    if (group.size() == 1)
      return own;
    return crossing.callPython([&]() -> Result<std::vector<int64_t>> {
      return nb::cast<std::vector<int64_t>>(
          transport.attr("gather")(own, group.ranks, timeout.count()));
    });
  }

  void abort(const std::string &reason) override {
    std::ignore = crossing.callPython([&] {
      isClosed = nb::cast<bool>(
          transport.attr("abort")(nb::bytes(reason.data(), reason.size())));
      return success();
    });
  }

  bool isQuiet() const override { return isClosed; }

  /// The news of other ranks comes through `Instance::interrupt`.
  Status poll() override {
    return crossing.callPython([] {
      if (PyErr_CheckSignals() != 0)
        throw nb::python_error();
      return success();
    });
  }

private:
  static nb::list toList(std::span<const Message> messages) {
    nb::list list;
    for (const auto &[peer, bytes] : messages) {
      // PyTorch takes only views that can be written.
      nb::ndarray<nb::array_api, uint8_t> view(
          const_cast<std::byte *>(bytes.data()), {bytes.size()});
      list.append(nb::make_tuple(peer, view.cast(nb::rv_policy::reference)));
    }
    return list;
  }

  Status start(std::span<const Message> sends,
               std::span<const Message> receives) override {
    return crossing.callPython([&] {
      transport.attr("start")(toList(sends), toList(receives));
      return success();
    });
  }

  Status finish(Seconds timeout) override {
    return crossing.callPython([&] {
      transport.attr("finish")(timeout.count());
      return success();
    });
  }

  nb::handle transport;
  Crossing &crossing;
  bool isClosed = false;
};
} // namespace

std::unique_ptr<Communicator>
seqpar::python::createTransportCommunicator(nb::handle transport,
                                            Crossing &crossing) {
  return std::make_unique<TransportCommunicator>(transport, crossing);
}
