//===- Accesses.cpp - Loads and stores of neighbours ----------------------===//
//
// The indices of the lanes are turned into one ramp over the flat buffer: a
// start, and a constant offset for each lane. A load then reads the chunks that
// those offsets fall into, and picks its lanes from them, which also covers
// reversed and strided reads. A store must have consecutive lanes, since it may
// not touch the elements between. On a GPU, a chunk is as large as the static
// sizes allow, and what it assumes of the dynamic ones is noted for the host.
//
//===----------------------------------------------------------------------===//

#include "Accesses.h"

#include "Ramps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "seqpar/Dialect/DTypes.h"

#include <numeric>

using namespace mlir;
using namespace seqpar;

namespace {
/// The dimensions of a buffer in which the lanes differ, and those within them,
/// as one dense run of elements.
struct Run {
  /// The other dimensions.
  SmallVector<size_t> outerDims;
  /// May be dynamic.
  int64_t length = 1;
  Ramp place;
};
} // namespace

static std::optional<Run> findRun(LaneBuilder &builder, MemRefType type,
                                  ArrayRef<Lanes> indices) {
  SmallVector<int64_t> strides = type.getStridesAndOffset().first;
  auto isUniform = [&](const Lanes &it) { return !!builder.getUniform(it); };
  size_t first = llvm::find_if_not(indices, isUniform) - indices.begin();
  Run run{{}, 1, *getRamp(builder, builder.getIndex(0))};
  for (size_t dim = indices.size(); dim-- > 0;) {
    int64_t size = type.getDimSize(dim);
    if (size == 1)
      continue;
    if (dim < first || ShapedType::isDynamic(run.length) ||
        strides[dim] != run.length) {
      if (!isUniform(indices[dim]))
        return std::nullopt;
      run.outerDims.push_back(dim);
      continue;
    }
    std::optional<Ramp> place = getRamp(builder, indices[dim]);
    if (place)
      place = multiply(builder, *place, run.length);
    if (place)
      place = add(builder, run.place, *place);
    if (!place)
      return std::nullopt;
    run.place = *place;
    run.length = ShapedType::isDynamic(size) ? size : run.length * size;
  }
  return run;
}

std::optional<Accesses::Chunks> Accesses::findChunks(Value buffer,
                                                     ArrayRef<Lanes> indices) {
  auto type = cast<MemRefType>(buffer.getType());
  Type element = type.getElementType();
  std::optional<Run> run = findRun(builder, type, indices);
  // A vector of truth values has a bit for each, and a buffer a byte.
  if (!run || element.isInteger(1))
    return std::nullopt;

  SmallVector<int64_t, 16> &offsets = run->place.offsets;
  bool areConsecutive = llvm::equal(
      offsets, llvm::seq<int64_t>(offsets[0], offsets[0] + builder.numLanes));
  int64_t shift = areConsecutive ? offsets[0] : 0;
  int64_t bytes = getByteWidth(element), size = builder.numLanes;
  auto require = [&](int64_t multiple) {
    if (ShapedType::isStatic(multiple))
      size = std::gcd(size, multiple);
  };
  // A chunk then has elements that no lane needs. They must exist.
  if (!areConsecutive) {
    require(ShapedType::isDynamic(run->length) ? 1 : run->length);
    require(run->place.factor);
  }
  auto [strides, offset] = type.getStridesAndOffset();
  if (areAligned) {
    for (int64_t it :
         {gpuAccessBytes / bytes, run->place.factor, shift, offset})
      require(it);
    for (size_t dim : run->outerDims)
      require(strides[dim]);
  }
  llvm::SmallDenseSet<int64_t, 16> needed;
  for (int64_t &it : offsets)
    needed.insert((it -= shift) & -size);
  if (size == 1 || needed.size() == builder.numLanes)
    return std::nullopt;

  if (areAligned)
    alignments[buffer] = std::max(alignments[buffer], size);
  auto layout = builder.make<memref::ExtractStridedMetadataOp>(buffer)
                    .getDefiningOp<memref::ExtractStridedMetadataOp>();
  auto choose = [&](int64_t inType, Value value) {
    return ShapedType::isStatic(inType) ? builder.getIndex(inType) : value;
  };
  Value start = choose(offset, layout.getOffset());
  for (size_t dim : run->outerDims)
    start = builder.make<arith::AddIOp>(
        start, builder.make<arith::MulIOp>(
                   builder.getUniform(indices[dim]),
                   choose(strides[dim], layout.getStrides()[dim])));
  start = builder.make<arith::AddIOp>(
      start, builder.getLane(Ramp{run->place.base, 1, {shift}}, 0));
  // The allocation's size is not known here, and matters to nothing.
  constexpr int64_t anySize = int64_t{1} << 56;
  Value flat = builder.make<memref::ReinterpretCastOp>(
      MemRefType::get(anySize, element), layout.getBaseBuffer(), /*offset=*/0,
      ArrayRef(anySize), ArrayRef<int64_t>{1});
  return Chunks{flat,
                start,
                offsets,
                size,
                llvm::Align(areAligned ? size * bytes : bytes),
                areConsecutive};
}

Value Accesses::getChunkStart(const Chunks &chunks, int64_t offset) {
  return builder.make<arith::AddIOp>(chunks.start,
                                     builder.getIndex(offset & -chunks.size));
}

SmallVector<Value> Accesses::getLane(ArrayRef<Lanes> indices, unsigned lane) {
  return llvm::map_to_vector(
      indices, [&](const Lanes &it) { return builder.getLane(it, lane); });
}

bool Accesses::areUniform(ArrayRef<Lanes> indices) {
  return llvm::all_of(indices,
                      [&](const Lanes &it) { return builder.getUniform(it); });
}

Lanes Accesses::load(Value buffer, ArrayRef<Lanes> indices) {
  if (areUniform(indices))
    return builder.make<memref::LoadOp>(buffer, getLane(indices, 0));
  std::optional<Chunks> chunks = findChunks(buffer, indices);
  if (!chunks) {
    hasSplitLoads = true;
    SmallVector<Value> each;
    for (unsigned lane = 0; lane < builder.numLanes; ++lane)
      each.push_back(
          builder.make<memref::LoadOp>(buffer, getLane(indices, lane)));
    return each;
  }
  auto type = VectorType::get(chunks->size, getElementTypeOrSelf(buffer));
  return builder.pick(llvm::map_to_vector(chunks->offsets, [&](int64_t offset) {
    return std::pair(builder.make<vector::LoadOp>(
                         type, chunks->flat, getChunkStart(*chunks, offset),
                         /*nontemporal=*/false, chunks->alignment),
                     offset & (chunks->size - 1));
  }));
}

void Accesses::store(const Lanes &value, Value buffer,
                     ArrayRef<Lanes> indices) {
  unsigned count = areUniform(indices) ? 1 : builder.numLanes;
  std::optional<Chunks> chunks =
      count == 1 ? std::nullopt : findChunks(buffer, indices);
  if (!chunks || !chunks->areConsecutive) {
    hasSplitStores |= count != 1;
    for (unsigned lane = 0; lane < count; ++lane)
      memref::StoreOp::create(builder.builder, builder.loc,
                              builder.getLane(value, lane), buffer,
                              getLane(indices, lane));
    return;
  }
  Value vector = builder.getVector(value);
  for (int64_t first = 0; first < count; first += chunks->size) {
    Value chunk = builder.pick(llvm::map_to_vector(
        llvm::seq(first, first + chunks->size),
        [&](int64_t lane) { return std::pair(vector, lane); }));
    vector::StoreOp::create(builder.builder, builder.loc, chunk, chunks->flat,
                            getChunkStart(*chunks, first),
                            /*nontemporal=*/false, chunks->alignment);
  }
}
