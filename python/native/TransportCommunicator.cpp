//===- TransportCommunicator.cpp - Ranks that talk through Python ---------===//

#include "TransportCommunicator.h"

#include "core/hal/PeerCommunicator.h"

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

namespace {
class TransportCommunicator final : public PeerCommunicator {
public:
  explicit TransportCommunicator(nb::object given)
      : PeerCommunicator(nb::cast<int>(given.attr("rank")),
                         nb::cast<int>(given.attr("size"))),
        transport(std::move(given)) {}

  Result<std::vector<int64_t>> allGather(const Group &group,
                                         std::span<const int64_t> words,
                                         Seconds) override {
    return callPython([&]() -> Result<std::vector<int64_t>> {
      return nb::cast<std::vector<int64_t>>(transport.attr("gather")(
          std::vector(words.begin(), words.end()), group.ranks));
    });
  }

  /// The process group is the caller's, so the other ranks reach their
  /// deadline.
  void abort(const std::string &) override {}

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
    return callPython([&] {
      transport.attr("start")(toList(sends), toList(receives));
      return success();
    });
  }

  Status finish(Seconds) override {
    return callPython([&] {
      transport.attr("finish")();
      return success();
    });
  }

  nb::object transport;
};
} // namespace

std::unique_ptr<Communicator>
seqpar::python::createTransportCommunicator(nb::object transport) {
  return std::make_unique<TransportCommunicator>(std::move(transport));
}
