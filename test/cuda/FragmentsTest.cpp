//===- FragmentsTest.cpp - The shim's layouts against CuTe's --------------===//

#include "simt/Fragments.h"

#include <cute/tensor.hpp>

#include <cute/atom/copy_traits_sm75.hpp>
#include <cute/atom/mma_traits_sm80.hpp>
#include <gtest/gtest.h>

using namespace simt;

/// CuTe maps (lane, element) to a place in column-major order.
template <typename Layout>
static void expectLayout(Place (*locate)(int, int), int rows) {
  Layout layout;
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < cute::size<1>(layout); ++i) {
      Place place = locate(lane, i);
      EXPECT_EQ(place.row + place.column * rows, layout(lane, i))
          << lane << ", " << i;
    }
  }
}

template <typename Instruction>
static void expectProduct() {
  using Traits = cute::MMA_Traits<Instruction>;
  expectLayout<typename Traits::ALayout>(locateInLeft, 16);
  expectLayout<typename Traits::BLayout>(locateInRight, 8);
  expectLayout<typename Traits::CLayout>(locateInSums, 16);
}

TEST(Fragments, ProductsMatchCuTe) {
  expectProduct<cute::SM80_16x8x16_F32BF16BF16F32_TN>();
  expectProduct<cute::SM80_16x8x16_F32F16F16F32_TN>();
}

/// CuTe numbers the bits, and says for both sides which lane has each.
template <typename Instruction>
static void expectLoad(bool isTransposed) {
  typename cute::Copy_Traits<Instruction>::SrcLayout source;
  typename cute::Copy_Traits<Instruction>::DstLayout target;
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < 8; ++i) {
      Place from = locateLoaded(isTransposed, lane, i);
      EXPECT_EQ(source(from.row, from.column * 16), target(lane, i * 16))
          << lane << ", " << i;
    }
  }
}

TEST(Fragments, LoadsMatchCuTe) {
  expectLoad<cute::SM75_U32x4_LDSM_N>(false);
  expectLoad<cute::SM75_U16x8_LDSM_T>(true);
}
