//===- MeshTest.cpp - Groups, and lengths over them -----------------------===//

#include "Support.h"
#include "core/base/Lengths.h"

using namespace seqpar::runtime;
using testing::ElementsAre;

static Mesh getMesh() { return {{{"ring", 2}, {"ulysses", 3}, {"tp", 2}}}; }

TEST(Mesh, LastAxisVariesFastest) {
  Mesh mesh = getMesh();
  EXPECT_THAT(mesh.getGroup(0x3, 7).ranks, ElementsAre(6, 7));
  EXPECT_THAT(mesh.getGroup(0x2, 7).ranks, ElementsAre(7, 9, 11));
  EXPECT_THAT(mesh.getGroup(0x1, 7).ranks, ElementsAre(1, 7));
}

TEST(Mesh, GroupFollowsTheOrderOfItsOwnAxes) {
  Group group = getMesh().getGroup(0x21, 8);
  EXPECT_EQ(group.name, "<ulysses, ring>");
  EXPECT_THAT(group.ranks, ElementsAre(0, 6, 2, 8, 4, 10));
  EXPECT_EQ(group.place, 3);
}

TEST(Mesh, PlaceAmongAllAxesIsTheRank) {
  Mesh mesh = getMesh();
  for (int rank = 0; rank < mesh.getNumRanks(); ++rank)
    EXPECT_EQ(mesh.locate(mesh.getAllAxes(), rank).place, rank);
}

TEST(Mesh, GroupWithoutAxesIsOneRank) {
  EXPECT_THAT(getMesh().getGroup(0, 5).ranks, ElementsAre(5));
}

TEST(Lengths, FirstRanksGetTheRemainder) {
  EXPECT_THAT(splitLengths(57826, 8),
              ElementsAre(7229, 7229, 7228, 7228, 7228, 7228, 7228, 7228));
  EXPECT_THAT(splitLengths(14, 4), ElementsAre(4, 4, 3, 3));
}

TEST(Lengths, RanksMayBeEmpty) {
  EXPECT_THAT(splitLengths(1, 4), ElementsAre(1, 0, 0, 0));
  EXPECT_THAT(splitLengths(2, 3), ElementsAre(1, 1, 0));
}

TEST(Lengths, NegativeTotalKeepsItsSum) {
  EXPECT_THAT(splitLengths(-1, 3), ElementsAre(0, 0, -1));
}

TEST(Lengths, RegroupingSumsAlongOneAxisAndListsAnother) {
  Mesh mesh{{{"ring", 2}, {"ulysses", 2}}};
  std::vector<int64_t> rows{1, 20, 300, 4000};
  EXPECT_THAT(regroupLengths(mesh, mesh.getGroup(0x12, 1), 0x2,
                             mesh.getGroup(0x1, 1), rows),
              ElementsAre(21, 4300));
}
