//===- Simt.h - All that kernels ask of the hardware ------------*- C++ -*-===//
//
// Kernels use nothing else of CUDA, so the tests can run them on the CPU with
// another header of this name.
//
//===----------------------------------------------------------------------===//

#ifndef SEQPAR_RUNTIME_CUDA_SIMT_SIMT_H
#define SEQPAR_RUNTIME_CUDA_SIMT_SIMT_H

#include <cmath>
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define SIMT_INLINE __device__ __forceinline__
#define SIMT_UNROLL _Pragma("unroll")

/// Begins a kernel that takes `parameters`, and that `BLOCKS` blocks of
/// `THREADS` can run at once on a multiprocessor.
#define SIMT_KERNEL(NAME, PARAMETERS, THREADS, BLOCKS)                         \
  extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)                \
      NAME(const __grid_constant__ PARAMETERS parameters)

namespace simt {

SIMT_INLINE int getThread() { return threadIdx.x; }
SIMT_INLINE int getBlock() { return blockIdx.x; }
SIMT_INLINE int getNumBlocks() { return gridDim.x; }

SIMT_INLINE char *getSharedMemory() {
  extern __shared__ __align__(128) char memory[];
  return memory;
}

SIMT_INLINE void syncBlock() { __syncthreads(); }

// All lanes of a warp take part in each of these.

SIMT_INLINE void syncWarp() { __syncwarp(); }

SIMT_INLINE float shuffle(float value, int lane) {
  return __shfl_sync(~0U, value, lane);
}

SIMT_INLINE float shuffleXor(float value, int laneMask) {
  return __shfl_xor_sync(~0U, value, laneMask);
}

SIMT_INLINE uint32_t ballot(bool vote) { return __ballot_sync(~0U, vote); }

/// Returns the old value.
SIMT_INLINE int64_t exchangeAtomically(int64_t *address, int64_t value) {
  return atomicExch(reinterpret_cast<unsigned long long *>(address), value);
}

/// Flushes tiny results to zero.
SIMT_INLINE float exp2Fast(float x) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
}

template <bool IsBFloat>
SIMT_INLINE float widen(uint16_t bits) {
  return IsBFloat ? __bfloat162float(__ushort_as_bfloat16(bits))
                  : __half2float(__ushort_as_half(bits));
}

/// Rounds two floats to 16 bits each.
template <bool IsBFloat>
SIMT_INLINE uint32_t narrow(float low, float high) {
  uint32_t pair;
  if constexpr (IsBFloat)
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  else
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

/// Has all that follows from `value` computed here, and not kept in registers
/// from earlier on.
SIMT_INLINE int pin(int value) {
  asm volatile("" : "+r"(value));
  return value;
}

using SharedAddress = uint32_t;

SIMT_INLINE SharedAddress getSharedAddress(const void *pointer) {
  return __cvta_generic_to_shared(pointer);
}

/// Begins to copy 16 aligned bytes, or to write zeros unless `isRead`. Then
/// `source` need not be valid.
SIMT_INLINE void copyAsync(SharedAddress target, const void *source,
                           bool isRead) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(target),
               "l"(source), "r"(isRead ? 16 : 0)
               : "memory");
}

/// Waits for the copies of this thread.
SIMT_INLINE void waitForCopies() {
  asm volatile("cp.async.wait_all;" ::: "memory");
}

/// Loads four 8 x 8 matrices of 16-bit elements. Lane l names row l % 8 of
/// matrix l / 8.
template <bool IsTransposed>
SIMT_INLINE void loadMatrices(uint32_t (&to)[4], SharedAddress row) {
  if constexpr (IsTransposed)
    asm volatile(
        "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
        : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
        : "r"(row)
        : "memory");
  else
    asm volatile(
        "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
        : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
        : "r"(row)
        : "memory");
}

/// sums[16 x 8] += a[16 x 16] * b[16 x 8], each spread over the warp.
template <bool IsBFloat>
SIMT_INLINE void multiplyAdd(float (&sums)[4], const uint32_t (&a)[4],
                             uint32_t b0, uint32_t b1) {
  if constexpr (IsBFloat)
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
  else
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

} // namespace simt

#endif // SEQPAR_RUNTIME_CUDA_SIMT_SIMT_H
