//===- Fragments.h - Which lane holds which matrix element ------*- C++ -*-===//

#ifndef SEQPAR_TEST_CUDA_SIMT_FRAGMENTS_H
#define SEQPAR_TEST_CUDA_SIMT_FRAGMENTS_H

namespace simt {

struct Place {
  int row;
  int column;
};

// Element `i` of `lane`, for mma.sync.m16n8k16 with 16-bit factors.

/// [m, k]
constexpr Place locateInLeft(int lane, int i) {
  return {lane / 4 + i / 2 % 2 * 8, lane % 4 * 2 + i % 2 + i / 4 * 8};
}

/// [n, k]
constexpr Place locateInRight(int lane, int i) {
  return {lane / 4, lane % 4 * 2 + i % 2 + i / 2 * 8};
}

/// [m, n]
constexpr Place locateInSums(int lane, int i) {
  return {lane / 4 + i / 2 * 8, lane % 4 * 2 + i % 2};
}

/// For ldmatrix.x4: the lane that names the row, and the element in that row.
constexpr Place locateLoaded(bool isTransposed, int lane, int i) {
  int across = lane % 4 * 2 + i % 2;
  return isTransposed ? Place{i / 2 * 8 + across, lane / 4}
                      : Place{i / 2 * 8 + lane / 4, across};
}

} // namespace simt

#endif // SEQPAR_TEST_CUDA_SIMT_FRAGMENTS_H
