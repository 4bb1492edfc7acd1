//===- Conformance.cpp - Testing any device from the host -----------------===//

#include "Conformance.h"

#include <cstring>

using namespace seqpar;
using namespace seqpar::runtime;

/// From the first element to the last. Strides are not negative.
static std::span<std::byte> getExtent(const Tensor &tensor) {
  if (tensor.getNumElements() == 0)
    return {tensor.data, 0};
  Shape last = tensor.sizes;
  for (int64_t &index : last)
    --index;
  return {tensor.data, getAddress(tensor, last) + getByteWidth(tensor.dtype)};
}

Tensor Mirrors::add(const Tensor &host) {
  std::span<std::byte> extent = getExtent(host);
  auto [copy, isNew] = copies.try_emplace({host.data, extent.size()});
  if (isNew) {
    Result<Memory> uploaded = device.upload(extent);
    EXPECT_THAT(uploaded, Succeeds());
    copy->second = *uploaded;
  }
  return relocate(host, copy->second);
}

Attention Mirrors::add(const Attention &host) {
  Attention moved = host;
  for (Tensor *tensor : {&moved.query, &moved.key, &moved.value, &moved.output})
    *tensor = add(*tensor);
  for (auto *tensor :
       {&moved.masks.documents, &moved.masks.keys, &moved.masks.bias,
        &moved.masks.blocks, &moved.logSumExp})
    if (*tensor)
      *tensor = add(**tensor);
  if (host.earlier)
    moved.earlier = {add(host.earlier->output), add(host.earlier->logSumExp)};
  return moved;
}

Status Mirrors::fetch(const Tensor &host) {
  std::span<std::byte> extent = getExtent(host);
  SEQPAR_LET(copy, device.download({add(host).data, extent.size()}));
  if (!extent.empty())
    std::memmove(extent.data(), copy.get(), extent.size());
  return success();
}

namespace {
class HostView final : public Device {
public:
  explicit HostView(std::shared_ptr<Device> device)
      : device(std::move(device)), memory(getHostAllocator()) {
    poisonMemory();
  }

  std::string_view getName() const override { return device->getName(); }
  MemoryPool &getMemory() override { return memory; }
  void poisonMemory() override {
    device->poisonMemory();
    memory.setPoison(
        [](void *block, size_t bytes) { std::memset(block, -1, bytes); });
  }
  Result<Memory> upload(std::span<std::byte> bytes) override {
    return Memory(Memory(), bytes.data());
  }
  Result<Memory> download(std::span<std::byte> bytes) override {
    return upload(bytes);
  }

  Status store(std::span<const std::byte> value, void *target) override {
    Mirrors mirrors(*device);
    Tensor element = Tensor::contiguous(target, DType::U8, {std::ssize(value)});
    SEQPAR_TRY(device->store(value, mirrors.add(element).data));
    return mirrors.fetch(element);
  }

  Status copy(const Tensor &source, const Tensor &target) override {
    Mirrors mirrors(*device);
    SEQPAR_TRY(device->copy(mirrors.add(source), mirrors.add(target)));
    return mirrors.fetch(target);
  }

  Status reduce(Reduction reduction, const Tensor &parts,
                const Tensor &output) override {
    Mirrors mirrors(*device);
    SEQPAR_TRY(
        device->reduce(reduction, mirrors.add(parts), mirrors.add(output)));
    return mirrors.fetch(output);
  }

  Status matmul(const Product &product) override {
    Mirrors mirrors(*device);
    Product moved = product;
    for (Tensor *tensor : {&moved.lhs, &moved.rhs, &moved.output})
      *tensor = mirrors.add(*tensor);
    if (moved.bias)
      moved.bias = mirrors.add(*moved.bias);
    SEQPAR_TRY(device->matmul(moved));
    return mirrors.fetch(product.output);
  }

  Status attend(const Attention &attention,
                const std::function<void()> &keepMoving) override {
    Mirrors mirrors(*device);
    SEQPAR_TRY(device->attend(mirrors.add(attention), keepMoving));
    if (attention.logSumExp)
      SEQPAR_TRY(mirrors.fetch(*attention.logSumExp));
    return mirrors.fetch(attention.output);
  }

  Status merge(const PartialResult &parts, const Tensor &output) override {
    Mirrors mirrors(*device);
    SEQPAR_TRY(
        device->merge({mirrors.add(parts.output), mirrors.add(parts.logSumExp)},
                      mirrors.add(output)));
    return mirrors.fetch(output);
  }

  Status checkDocuments(const Tensor &documents, int64_t length) override {
    Mirrors mirrors(*device);
    SEQPAR_TRY(device->checkDocuments(mirrors.add(documents), length));
    return device->synchronize();
  }

  void parallelFor(int64_t count, int64_t cost,
                   absl::FunctionRef<void(int64_t, int64_t)> body) override {
    device->parallelFor(count, cost, body);
  }

private:
  std::shared_ptr<Device> device;
  MemoryPool memory;
};
} // namespace

std::unique_ptr<Device> runtime::viewFromHost(std::shared_ptr<Device> device) {
  return std::make_unique<HostView>(std::move(device));
}

int runtime::runConformanceSuite(int argc, char **argv, int rank) {
  testing::InitGoogleMock(&argc, argv);
  if (rank != 0) {
    std::string filter = GTEST_FLAG_GET(filter);
    GTEST_FLAG_SET(
        filter, filter + (filter.find('-') == std::string::npos ? "-" : ":") +
                    "Copy.*:Reduce.*:Matmul.*:*Attention*");
    testing::TestEventListeners &listeners =
        testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_xml_generator());
  }
  return RUN_ALL_TESTS();
}
