//===- StoredArtifactsTest.cpp - Calls that only stored artifacts make ----===//

#include "Support.h"
#include "ThreadRanks.h"

using namespace seqpar::runtime;
using testing::ElementsAre;

TEST(StoredArtifacts, AttendWithoutMasks) {
  runOnGroup(1, [](ProgramForward &forward, const Group &) {
    OwnedTensor zeros(DType::F32, {1, 2, 1, 1},
                      [](const Shape &) { return 0; });
    OwnedTensor values(DType::F32, zeros.sizes,
                       [](const Shape &at) { return 4 * at[1]; });
    OwnedTensor output(DType::F32, zeros.sizes);
    SeqparTensor same = toABI(zeros), value = toABI(values),
                 result = toABI(output);
    EXPECT_EQ(seqparAttention(wrap(forward), "site", &same, &same, &value,
                              &result, nullptr),
              SeqparSuccess);
    EXPECT_THAT(getAll(output), ElementsAre(2, 2));
  });
}

TEST(StoredArtifacts, RunKernelsWithoutASite) {
  runOnGroup(1, [](ProgramForward &forward, const Group &) {
    std::vector<int> marks(3);
    int *captures = marks.data();
    SeqparKernel mark = [](SeqparForward *, int64_t begin, int64_t end,
                           const void *given) -> SeqparStatus {
      int *target = static_cast<int *>(const_cast<void *>(given));
      std::fill(target + begin, target + end, 1);
      return SeqparSuccess;
    };
    EXPECT_EQ(seqparParallelFor(wrap(forward), mark, 2, 1, captures),
              SeqparSuccess);
    EXPECT_THAT(marks, ElementsAre(1, 1, 0));
  });
}
