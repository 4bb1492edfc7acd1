//===- Intrinsics.cpp - What generated kernels call on the host -----------===//
//
// host_kernels.py renames NVVM's intrinsics to these.
//
//===----------------------------------------------------------------------===//

#include "Fibers.h"
#include "core/base/Scalars.h"

#include <bit>
#include <cmath>

// NOLINTBEGIN(bugprone-macro-parentheses)
#define INTRINSIC(RESULT, FUNCTION, SYMBOL, ...)                               \
  RESULT FUNCTION(__VA_ARGS__) asm("simt." SYMBOL);                            \
  RESULT FUNCTION(__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

namespace simt::intrinsics {

INTRINSIC(int, threadX, "read.ptx.sreg.tid.x") { return getThread(); }
INTRINSIC(int, threadY, "read.ptx.sreg.tid.y") { return 0; }
INTRINSIC(int, threadZ, "read.ptx.sreg.tid.z") { return 0; }
INTRINSIC(int, threadsX, "read.ptx.sreg.ntid.x") { return getNumThreads(); }
INTRINSIC(int, threadsY, "read.ptx.sreg.ntid.y") { return 1; }
INTRINSIC(int, threadsZ, "read.ptx.sreg.ntid.z") { return 1; }
INTRINSIC(int, blockX, "read.ptx.sreg.ctaid.x") { return getBlock(); }
INTRINSIC(int, blocksX, "read.ptx.sreg.nctaid.x") { return getNumBlocks(); }
INTRINSIC(void, barrier, "barrier.cta.sync.aligned.all", int) {
  waitForBlock();
}

/// Returned in two registers, as LLVM's {i32, i1} is.
struct Shuffled {
  uint64_t value;
  uint64_t isValid;
};

INTRINSIC(Shuffled, shuffleInteger, "shfl.sync.bfly.i32p", uint32_t mask,
          uint32_t value, int distance, int lastLane) {
  int partner = getThread() % 32 ^ distance;
  const auto &lanes = shareWithWarp({value}, mask);
  bool isValid = partner <= lastLane;
  return {isValid ? lanes[partner][0] : value, isValid};
}

/// Likewise for {float, i1}.
struct ShuffledFloat {
  float value;
  uint64_t isValid;
};

INTRINSIC(ShuffledFloat, shuffleFloat, "shfl.sync.bfly.f32p", uint32_t mask,
          float value, int distance, int lastLane) {
  Shuffled bits =
      shuffleInteger(mask, std::bit_cast<uint32_t>(value), distance, lastLane);
  return {std::bit_cast<float>(static_cast<uint32_t>(bits.value)),
          bits.isValid};
}

INTRINSIC(uint32_t, swapInteger, "shfl.sync.bfly.i32", uint32_t mask,
          uint32_t value, int distance, int lastLane) {
  return shuffleInteger(mask, value, distance, lastLane).value;
}

INTRINSIC(float, swapFloat, "shfl.sync.bfly.f32", uint32_t mask, float value,
          int distance, int lastLane) {
  return shuffleFloat(mask, value, distance, lastLane).value;
}

// The functions of libdevice that libm lacks.

INTRINSIC(float, rsqrtFloat, "rsqrtf", float x) { return 1 / std::sqrt(x); }
INTRINSIC(double, rsqrtDouble, "rsqrt", double x) { return 1 / std::sqrt(x); }
INTRINSIC(int, isNaNFloat, "isnanf", float x) { return std::isnan(x); }
INTRINSIC(int, isNaNDouble, "isnand", double x) { return std::isnan(x); }
INTRINSIC(int, isInfFloat, "isinff", float x) { return std::isinf(x); }
INTRINSIC(int, isInfDouble, "isinfd", double x) { return std::isinf(x); }
INTRINSIC(int, isFiniteFloat, "finitef", float x) { return std::isfinite(x); }
INTRINSIC(int, isFiniteDouble, "isfinited", double x) {
  return std::isfinite(x);
}

} // namespace simt::intrinsics

// LLVM calls this for a bf16 that it keeps in an f32 register. It is returned
// in one, too.
// NOLINTNEXTLINE(*-reserved-identifier, *-identifier-naming)
extern "C" float __truncsfbf2(float value) {
  return std::bit_cast<float>(
      uint32_t{std::bit_cast<uint16_t>(seqpar::runtime::BFloat16(value))});
}
