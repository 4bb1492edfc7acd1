//===- CheckpointTest.cpp - Safetensors files and shards ------------------===//

#include "core/io/Checkpoint.h"
#include "Support.h"
#include "core/io/CheckpointFolder.h"

#include <filesystem>
#include <fstream>

using namespace seqpar::runtime;
using testing::ElementsAre;
namespace fs = std::filesystem;

namespace {
class CheckpointTest : public testing::Test {
protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder.data()), nullptr); }
  void TearDown() override { fs::remove_all(folder); }

  std::string write(const std::string &name, const std::string &bytes) {
    std::string path = folder + "/" + name;
    std::ofstream(path, std::ios::binary) << bytes;
    return path;
  }

  std::string writeRaw(const std::string &header, const std::string &data) {
    uint64_t size = header.size();
    return write("raw.safetensors",
                 std::string(reinterpret_cast<char *>(&size), 8) + header +
                     data);
  }

  void writeShard(const std::string &file, const std::string &name, int value) {
    OwnedTensor tensor(DType::F32, {2}, [&](const Shape &) { return value; });
    ASSERT_THAT(writeSafetensors(folder + "/" + file, {{name, tensor}}),
                Succeeds());
  }

  std::string folder = testing::TempDir() + "seqpar-XXXXXX";
  TensorType pair{DType::F32, {2}};
};
} // namespace

TEST_F(CheckpointTest, ReadsWhatItWrote) {
  OwnedTensor bytes = makeRandom(DType::I8, {3}, 1);
  OwnedTensor scalar = makeRandom(DType::F64, {}, 2);
  OwnedTensor empty(DType::BF16, {2, 0});
  std::vector<NamedTensor> tensors{{"a", bytes}, {"b", scalar}, {"c", empty}};
  ASSERT_THAT(writeSafetensors(folder + "/all", tensors), Succeeds());
  Result<SafetensorsFile> file = SafetensorsFile::open(folder + "/all");
  ASSERT_THAT(file, Succeeds());
  for (const auto &[name, tensor] : tensors) {
    Result<Tensor> read = file->get(name, {tensor.dtype, tensor.sizes});
    ASSERT_THAT(read, Succeeds());
    EXPECT_EQ(getAll(*read), getAll(tensor));
  }
}

TEST_F(CheckpointTest, AlignsATensorThatTheFileDoesNot) {
  std::string header =
      R"({"w":{"dtype":"I32","shape":[1],"data_offsets":[0,4]}}   )";
  ASSERT_EQ(header.size() % 4, 1U);
  auto file = SafetensorsFile::open(writeRaw(header, {"\7\0\0\0", 4}));
  Tensor tensor = *file->get("w");
  EXPECT_EQ(reinterpret_cast<uintptr_t>(tensor.data) % 4, 0U);
  EXPECT_THAT(getAll(tensor), ElementsAre(7));
}

TEST_F(CheckpointTest, UnknownDTypeMattersOnlyIfAskedFor) {
  auto file = SafetensorsFile::open(writeRaw(
      R"({"w":{"dtype":"F8_E8M0","shape":[1],"data_offsets":[0,1]}})", "x"));
  ASSERT_THAT(file, Succeeds());
  EXPECT_THAT(file->get("w"), FailsWith("F8_E8M0 is not supported"));
}

TEST_F(CheckpointTest, TruthValuesAreZeroOrOne) {
  auto file = SafetensorsFile::open(writeRaw(
      R"({"w":{"dtype":"BOOL","shape":[2],"data_offsets":[0,2]}})", "\1\2"));
  EXPECT_THAT(file->get("w"), FailsWith("other than 0 and 1"));
}

TEST_F(CheckpointTest, BrokenHeadersNameTheCause) {
  auto describe = [](const std::string &shape, const std::string &offsets) {
    return R"({"dtype":"I8","shape":)" + shape + R"(,"data_offsets":)" +
           offsets + "}";
  };
  auto open = [&](const std::string &entries) {
    return SafetensorsFile::open(writeRaw(R"({"w":)" + entries + "}", "1234"));
  };
  EXPECT_THAT(open(describe("[8]", "[0,8]")), FailsWith("cut short"));
  EXPECT_THAT(open(describe("[3]", "[0,4]")),
              FailsWith("do not fit the shape"));
  EXPECT_THAT(open(describe("[-2,-2]", "[0,4]")), FailsWith("do not fit"));
  EXPECT_THAT(open(describe("[4611686018427387905,4]", "[0,4]")),
              FailsWith("do not fit"));
  EXPECT_THAT(open(describe("[4.5]", "[0,4]")), FailsWith("not an integer"));
  EXPECT_THAT(open(describe("[1]", "[3,2]")), FailsWith("not a range"));
  EXPECT_THAT(
      open(describe("[3]", "[0,3]") + R"(,"v":)" + describe("[2]", "[2,4]")),
      FailsWith("'w' and 'v' overlap"));
  EXPECT_THAT(open("{}"), FailsWith("tensor 'w' has no 'dtype'"));
  EXPECT_THAT(open("oops"), FailsWith("parse error"));
}

TEST_F(CheckpointTest, OtherFilesNameTheCause) {
  EXPECT_THAT(Checkpoint::open(folder), FailsWith("holds no .safetensors"));
  EXPECT_THAT(Checkpoint::open(folder + "/gone"), FailsWith("No such file"));
  EXPECT_THAT(Checkpoint::open(write("empty", "")), FailsWith("only 0 bytes"));
  EXPECT_THAT(Checkpoint::open(write("text", "plain text, no header")),
              FailsWith("its header claims"));
  EXPECT_THAT(Checkpoint::open(write("lfs", "version https://git-lfs.github")),
              FailsWith("Git LFS pointer"));
}

TEST_F(CheckpointTest, ChecksNameTypeAndShape) {
  writeShard("model.safetensors", "w", 1);
  Result<Checkpoint> weights = Checkpoint::open(folder);
  EXPECT_THAT(weights->get("w", {DType::F32, {anySize}}), Succeeds());
  EXPECT_THAT(weights->get("v", pair), FailsWith("has no tensor 'v'"));
  EXPECT_THAT(weights->get("w", {DType::F16, {2}}),
              FailsWith("has dtype F32, expected F16"));
  EXPECT_THAT(weights->get("w", {DType::F32, {2, anySize}}),
              FailsWith("has shape [2], expected [2, ?]"));
  EXPECT_THAT(Checkpoint().get("w", pair), FailsWith("no weights were given"));
}

TEST_F(CheckpointTest, FollowsTheIndexOfShards) {
  writeShard("1.safetensors", "a", 1);
  writeShard("2.safetensors", "b", 2);
  EXPECT_THAT(Checkpoint::open(folder), FailsWith("several"));
  write("model.safetensors.index.json",
        R"({"weight_map":{"a":"1.safetensors","b":"2.safetensors"}})");
  Result<Checkpoint> weights = Checkpoint::open(folder);
  ASSERT_THAT(weights, Succeeds());
  EXPECT_THAT(getAll(*weights->get("a", pair)), ElementsAre(1, 1));
  EXPECT_THAT(getAll(*weights->get("b", pair)), ElementsAre(2, 2));
}

TEST_F(CheckpointTest, PicksAmongVariants) {
  auto find = [&](const std::string &variant) -> std::string {
    Result<std::string> path = findCheckpointIn(folder, variant);
    return path.failed() ? path.status().message()
                         : fs::path(*path).filename().string();
  };
  for (const char *name :
       {"m.ema-00001-of-00002.safetensors", "m.ema-00002-of-00002.safetensors",
        "m.safetensors.index.ema.json"})
    write(name, "");
  EXPECT_EQ(find(""), "m.safetensors.index.ema.json");

  for (const char *name :
       {"m-00001-of-00002.old.safetensors", "m-00002-of-00002.old.safetensors",
        "m.safetensors.old.index.json", "m.v1.5.safetensors"})
    write(name, "");
  EXPECT_THAT(findCheckpointIn(folder),
              FailsWith("(m.safetensors.index.ema.json, "
                        "m.safetensors.old.index.json, m.v1.5.safetensors)"));

  write("m.safetensors", "");
  EXPECT_EQ(find(""), "m.safetensors");
  EXPECT_EQ(find("ema"), "m.safetensors.index.ema.json");
  EXPECT_EQ(find("old"), "m.safetensors.old.index.json");
  EXPECT_EQ(find("v1.5"), "m.v1.5.safetensors");
  EXPECT_THAT(findCheckpointIn(folder, "v1"), FailsWith("no variant 'v1'"));

  write("m.safetensors.index.json", "");
  EXPECT_EQ(find(""), "m.safetensors.index.json");
}

TEST_F(CheckpointTest, DotInANameMakesNoVariant) {
  writeShard("wan2.1.safetensors", "w", 1);
  EXPECT_THAT(Checkpoint::open(folder), Succeeds());
  writeShard("lora.safetensors", "w", 2);
  EXPECT_THAT(Checkpoint::open(folder), FailsWith("several"));
}

TEST_F(CheckpointTest, ShardMustExistInsideTheFolder) {
  EXPECT_THAT(
      Checkpoint::open(write("i.json", R"({"weight_map":{"a":"gone"}})")),
      FailsWith("gone': No such file"));
  EXPECT_THAT(
      Checkpoint::open(write("i.json", R"({"weight_map":{"a":"../a"}})")),
      FailsWith("leaves its folder"));
}

TEST_F(CheckpointTest, FailedWriteNamesTheFile) {
  EXPECT_THAT(writeSafetensors(folder + "/gone/out", {}),
              FailsWith("gone/out': No such file"));
  EXPECT_TRUE(fs::is_empty(folder));
}
