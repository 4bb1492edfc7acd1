//===- Cudnn.cpp - A double of cuDNN's fused attention --------------------===//

#include "Floats.h"
#include "Machine.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <cudnn_graph.h>
#include <map>

using namespace doubles;

// NOLINTBEGIN(readability-*-naming, readability-*-parameter-name): CUDA's
// names.

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

namespace {
struct Descriptor {
  const Descriptor &follow(cudnnBackendAttributeName_t name) const {
    auto *other = std::bit_cast<const Descriptor *>(get(name).front());
    require(other->isFinal, "a descriptor was used before it was finalised");
    return *other;
  }

  const std::vector<int64_t> &get(cudnnBackendAttributeName_t name) const {
    require(attributes.contains(name), "a descriptor lacks an attribute");
    return attributes.at(name);
  }

  cudnnBackendDescriptorType_t type;
  std::map<cudnnBackendAttributeName_t, std::vector<int64_t>> attributes = {};
  bool isFinal = false;
};

/// [batch, heads, rows, channels].
struct Operand {
  Operand(const Descriptor &operation, cudnnBackendAttributeName_t name,
          const Descriptor &pack) {
    const Descriptor &tensor = operation.follow(name);
    sizes = tensor.get(CUDNN_ATTR_TENSOR_DIMENSIONS);
    strides = tensor.get(CUDNN_ATTR_TENSOR_STRIDES);
    int64_t code = tensor.get(CUDNN_ATTR_TENSOR_DATA_TYPE).front();
    type = code == CUDNN_DATA_FLOAT  ? DType::F32
           : code == CUDNN_DATA_HALF ? DType::F16
                                     : DType::BF16;
    const std::vector<int64_t> &ids =
        pack.get(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    size_t position =
        std::ranges::find(ids,
                          tensor.get(CUDNN_ATTR_TENSOR_UNIQUE_ID).front()) -
        ids.begin();
    int64_t address =
        pack.get(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).at(position);
    data = std::bit_cast<void *>(address);
    if (tensor.get(CUDNN_ATTR_TENSOR_IS_BY_VALUE).front())
      return;
    // cuDNN accepts most of these, or crashes on them.
    require(
        type != DType::F32 && std::ranges::min(sizes) > 0 && strides[3] == 1 &&
            sizes[3] <= 256 &&
            (address / 2 | sizes[3] | strides[0] | strides[1] | strides[2]) %
                    8 ==
                0,
        "cuDNN was given an operand that it may get wrong");
    requireOnDevice(
        data,
        2 * (locate(sizes[0] - 1, sizes[1] - 1, sizes[2] - 1) + sizes[3]));
  }

  int64_t locate(int64_t batch, int64_t head, int64_t row) const {
    return batch * strides[0] + head * strides[1] + row * strides[2];
  }
  double read(int64_t index) const { return readFloat(data, index, type); }

  void *data;
  DType type;
  std::vector<int64_t> sizes, strides;
};
} // namespace

static void attend(const Operand &q, const Operand &k, const Operand &v,
                   const Operand &o, double scale) {
  for (int64_t i = 0; i < q.sizes[0] * q.sizes[1] * q.sizes[2]; ++i) {
    int64_t batch = i / q.sizes[2] / q.sizes[1],
            head = i / q.sizes[2] % q.sizes[1], row = i % q.sizes[2];
    int64_t keyHead = head / (q.sizes[1] / k.sizes[1]);
    std::vector<double> scores(k.sizes[2]);
    for (int64_t key = 0; key < k.sizes[2]; ++key)
      for (int64_t c = 0; c < k.sizes[3]; ++c)
        scores[key] += scale * q.read(q.locate(batch, head, row) + c) *
                       k.read(k.locate(batch, keyHead, key) + c);
    double largest = std::ranges::max(scores);
    double sum = 0;
    for (double &score : scores)
      sum += score = std::exp(score - largest);
    for (int64_t c = 0; c < v.sizes[3]; ++c) {
      double result = 0;
      for (int64_t key = 0; key < k.sizes[2]; ++key)
        result += scores[key] * v.read(v.locate(batch, keyHead, key) + c);
      writeFloat(o.data, o.locate(batch, head, row) + c, o.type, result / sum);
    }
  }
}

const char *cudnnGetErrorString(cudnnStatus_t) {
  return "an error of the double";
}
void cudnnGetLastErrorString(char *message, size_t) { *message = '\0'; }

size_t cudnnGetVersion() {
  return isPlanted("old-cudnn") ? 91002 : CUDNN_VERSION;
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
  *handle = new cudnnContext();
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t
cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                             cudnnBackendDescriptor_t *descriptor) {
  *descriptor = new Descriptor{type};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t
cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  delete static_cast<Descriptor *>(descriptor);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type,
                                       int64_t count, const void *values) {
  size_t bytes = type == CUDNN_TYPE_BOOLEAN ? 1
                 : type == CUDNN_TYPE_DATA_TYPE || type == CUDNN_TYPE_HEUR_MODE
                     ? 4
                     : 8;
  std::vector<int64_t> &words =
      static_cast<Descriptor *>(descriptor)->attributes[name];
  words.assign(count, 0);
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(&words[i], static_cast<const char *>(values) + i * bytes,
                bytes);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t handle) {
  auto &descriptor = *static_cast<Descriptor *>(handle);
  descriptor.isFinal = true;
  if (descriptor.type != CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
    return CUDNN_STATUS_SUCCESS;
  auto lock = lockMachine();
  log(std::bit_cast<cudnnHandle_t>(
          descriptor.get(CUDNN_ATTR_EXECUTION_PLAN_HANDLE).front())
          ->stream,
      "cudnn-plan");
  return isPlanted("cudnn-refuses") ? CUDNN_STATUS_NOT_SUPPORTED
                                    : CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t, int64_t,
                                       int64_t *count, void *values) {
  *count = 1;
  if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) {
    *static_cast<int64_t *>(values) = 1024;
    return CUDNN_STATUS_SUCCESS;
  }
  require(name == CUDNN_ATTR_ENGINEHEUR_RESULTS,
          "the double lacks this attribute");
  // The one engine is the heuristics themselves, which lead to the graph.
  **static_cast<Descriptor **>(values) = *static_cast<Descriptor *>(descriptor);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle,
                                  cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t variants) {
  auto lock = lockMachine();
  const Descriptor &operation =
      static_cast<Descriptor *>(plan)
          ->follow(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)
          .follow(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH)
          .follow(CUDNN_ATTR_OPERATIONGRAPH_OPS);
  const auto &pack = *static_cast<Descriptor *>(variants);
  requireOnDevice(std::bit_cast<void *>(
                      pack.get(CUDNN_ATTR_VARIANT_PACK_WORKSPACE).front()),
                  1024);
  Operand q(operation, CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, pack);
  Operand k(operation, CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC, pack);
  Operand v(operation, CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC, pack);
  Operand o(operation, CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, pack);
  require(q.sizes[1] % k.sizes[1] == 0, "key heads do not divide query heads");
  double scale =
      Operand(operation, CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC, pack).read(0);
  if (isPlanted("cudnn-wrong"))
    scale = 1 / std::sqrt(q.sizes[3]);
  log(handle->stream, "cudnn");
  enqueueTask(handle->stream, [=] { attend(q, k, v, o, scale); });
  return CUDNN_STATUS_SUCCESS;
}

// NOLINTEND(readability-*-naming, readability-*-parameter-name)
