//===- Parameters.cpp - Weights on the device -----------------------------===//
//
// A weight is looked up by name in the checkpoint at its first use, and
// uploaded only when its elements are asked for. A rank that needs just a
// piece, such as its share of the heads, packs that on the host and uploads
// nothing else. It then drops the file's pages, so that neither side holds the
// whole weight. Uploads are kept by their address on the host, so two names for
// one tensor share a copy. A piece of a weight that is already on the device is
// a pointer into it if it is one contiguous range, and is otherwise packed into
// a block of the pool each time.
//
//===----------------------------------------------------------------------===//

#include "core/program/Parameters.h"

#include <algorithm>

using namespace seqpar::runtime;

Result<Tensor> Residents::get(Device &device, const Tensor &onHost) {
  std::pair key(onHost.data, onHost.getNumBytes());
  auto found = copies.find(key);
  if (found == copies.end()) {
    SEQPAR_LET(copy, device.upload(onHost.getBytes()));
    found = copies.emplace(key, std::move(copy)).first;
  }
  return relocate(onHost, found->second);
}

Result<Parameters::Weight *>
Parameters::find(std::string_view name, int64_t index, const TensorType &type) {
  auto family = known.find(name);
  if (family == known.end())
    family = known.try_emplace(std::string(name)).first;
  auto found = family->second.find(index);
  if (found != family->second.end() &&
      !type.check(found->second.stored).failed())
    return &found->second;
  SEQPAR_LET(stored,
             checkpoint.get(substitute(std::string(name), {&index, 1}), type));
  Weight &weight = family->second[index];
  weight.stored = stored;
  if (checkpoint.isOnDevice())
    weight.onDevice = stored;
  return &weight;
}

Result<const Tensor *> Parameters::get(Device &device, std::string_view name,
                                       int64_t index, const TensorType &type) {
  SEQPAR_LET(weight, find(name, index, type));
  if (weight->onDevice)
    return &*weight->onDevice;
  SEQPAR_LET(copy, residents->get(device, weight->stored));
  return &weight->onDevice.emplace(copy);
}

Result<Shape> Parameters::getSizes(std::string_view name, int64_t index,
                                   const TensorType &type) {
  SEQPAR_LET(weight, find(name, index, type));
  return weight->stored.sizes;
}

//===----------------------------------------------------------------------===//
// Pieces
//===----------------------------------------------------------------------===//

namespace {
/// A matrix for each range of a piece that has any elements.
struct Ranges {
  Ranges(const Tensor &whole, const Piece &piece) {
    for (size_t i = 0; i < piece.ranges.size(); i += 2)
      if (int64_t length = piece.ranges[i + 1];
          length != 0 && piece.rows != 0) {
        views.push_back({whole.at(piece.ranges[i]),
                         whole.dtype,
                         {piece.rows, length},
                         {piece.stride, 1}});
        width += length;
      }
  }

  bool isInPlace() const {
    return views.size() == 1 && views.front().isContiguous();
  }

  absl::InlinedVector<Tensor, 3> views;
  int64_t width = 0;
};
} // namespace

static Status checkPiece(const Tensor &whole, const Piece &piece) {
  auto lastRow = static_cast<__int128_t>(piece.rows - 1) * piece.stride;
  for (size_t i = 0; i < piece.ranges.size(); i += 2) {
    int64_t offset = piece.ranges[i], length = piece.ranges[i + 1];
    if (std::min({piece.rows, piece.stride, offset, length}) < 0 ||
        (piece.rows != 0 && length != 0 &&
         lastRow + offset + length > whole.getNumElements()))
      return failure("this rank's piece lies outside the parameter of shape ",
                     formatShape(whole.sizes));
  }
  return success();
}

Result<Memory> Parameters::upload(Device &device, const Tensor &stored,
                                  const Piece &piece) {
  Ranges ranges(stored, piece);
  size_t size = piece.rows * ranges.width * getByteWidth(stored.dtype);
  Memory packed = getHostAllocator().allocate(size);
  if (!packed)
    return failure("out of memory for a piece of ", size, " bytes");
  std::byte *next = packed.get();
  for (int64_t row = 0; row < piece.rows; ++row)
    for (const Tensor &view : ranges.views)
      next = std::ranges::copy(view.slice(0, row, 1).getBytes(), next).out;
  // Reading even one range of a file maps the pages around it too.
  checkpoint.dropPages(stored.getBytes());
  SEQPAR_LET(copy, device.upload({packed.get(), size}));
  return copy.get() == packed.get() ? packed : copy;
}

static Result<LentPiece> lend(Device &device, const Tensor &whole,
                              const Piece &piece) {
  Ranges ranges(whole, piece);
  if (ranges.isInPlace())
    return LentPiece{nullptr, ranges.views.front().data};
  Shape sizes{piece.rows, ranges.width};
  SEQPAR_LET(block,
             device.getMemory().allocate(sizes, getByteWidth(whole.dtype)));
  Tensor packed = Tensor::contiguous(block, whole.dtype, sizes);
  int64_t offset = 0;
  for (const Tensor &view : ranges.views) {
    SEQPAR_TRY(device.copy(view, packed.slice(1, offset, view.sizes[1])));
    offset += view.sizes[1];
  }
  return LentPiece{block, block};
}

Result<LentPiece> Parameters::getPiece(Device &device, std::string_view name,
                                       int64_t index, const TensorType &type,
                                       const Piece &piece) {
  SEQPAR_LET(weight, find(name, index, type));
  SEQPAR_TRY(checkPiece(weight->stored, piece));
  if (weight->onDevice)
    return lend(device, *weight->onDevice, piece);
  // An empty piece only needs an address.
  if (Ranges(weight->stored, piece).views.empty())
    return lend(device, weight->stored, piece);
  Residents::Pieces &pieces = residents->getPieces(weight->stored);
  for (const auto &[kept, memory] : pieces)
    if (kept == piece)
      return LentPiece{nullptr, memory.get()};
  SEQPAR_LET(memory, upload(device, weight->stored, piece));
  pieces.emplace_back(piece, memory);
  return LentPiece{nullptr, memory.get()};
}
