//===- BFloat16Matmul.cpp - Products on the bf16 units of a CPU -----------===//
//
// oneDNN multiplies the factors where they lie, and adds the bias or the old
// output in the same call. It is first asked for a plan, its choice of a
// kernel, that writes the output directly. If it has no good one, or the output
// is strided or f16, the sums go to a temporary in f32 and are copied from
// there, so they are still rounded only once. oneDNN accepts nearly any
// product, if only with its slow reference code, so a plan is judged by the
// name of its kernel. Its workspace comes from the device's pool.
//
//===----------------------------------------------------------------------===//

#include "cpu/BFloat16Matmul.h"

#include "core/base/Strides.h"

#include <dnnl.hpp>

using namespace seqpar;
using namespace seqpar::runtime;

static bool hasBFloat16Units() {
  auto wanted = static_cast<unsigned>(dnnl::cpu_isa::avx512_core_bf16);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & wanted) ==
         wanted;
}

static bool isDense(const Tensor &matrix) {
  return matrix.isContiguous() || transpose(matrix).isContiguous();
}

static dnnl::memory::desc describe(const Tensor &matrix, DType dtype) {
  using dnnl::memory;
  return {
      {matrix.sizes[1], matrix.sizes[2]},
      dtype == DType::F32 ? memory::data_type::f32 : memory::data_type::bf16,
      matrix.isContiguous() ? memory::format_tag::ab : memory::format_tag::ba};
}

/// Returns an empty plan if oneDNN has no fast one. The output is contiguous.
static dnnl::matmul::primitive_desc findPlan(const Product &product,
                                             const dnnl::engine &engine) {
  const auto &[lhs, rhs, output, writing, bias] = product;
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  if (writing == Writing::Add) {
    dnnl::post_ops sum;
    sum.append_sum(1);
    attributes.set_post_ops(sum);
  }
  // A bias has the rank of the output, and an empty description means none.
  dnnl::memory::desc row;
  if (bias)
    row = describe(output.slice(1, 0, 1), DType::F32);
  dnnl::memory::desc left = describe(lhs, lhs.dtype),
                     right = describe(rhs, rhs.dtype),
                     result = describe(output, output.dtype);
#if DNNL_VERSION_MAJOR >= 3
  dnnl::matmul::primitive_desc plan(engine, left, right, row, result,
                                    attributes, /*allow_empty=*/true);
#else
  dnnl::matmul::primitive_desc plan({left, right, row, result}, attributes,
                                    engine, /*allow_empty=*/true);
#endif
  if (!plan)
    return {};
  // For a bf16 output, "gemm" asks for all the sums in f32 for each thread.
  std::string_view name = plan.impl_info_str();
  if (name.starts_with("ref") ||
      (name.starts_with("gemm") && output.dtype != DType::F32))
    return {};
  return plan;
}

static Status execute(MemoryPool &memory,
                      const dnnl::matmul::primitive_desc &plan,
                      const Product &product, const dnnl::engine &engine) {
  Scratch scratch(memory);
  SEQPAR_LET(workspace,
             scratch.allocate(
                 DType::U8,
                 {static_cast<int64_t>(plan.scratchpad_desc().get_size())}));
  std::unordered_map<int, dnnl::memory> arguments{
      {DNNL_ARG_SRC, {plan.src_desc(), engine, product.lhs.data}},
      {DNNL_ARG_WEIGHTS, {plan.weights_desc(), engine, product.rhs.data}},
      {DNNL_ARG_DST, {plan.dst_desc(), engine, product.output.data}},
      {DNNL_ARG_SCRATCHPAD, {plan.scratchpad_desc(), engine, workspace.data}}};
  if (product.bias)
    arguments.try_emplace(DNNL_ARG_BIAS, plan.bias_desc(), engine,
                          product.bias->data);
  dnnl::stream stream(engine);
  dnnl::matmul(plan).execute(stream, arguments);
  stream.wait();
  return success();
}

Result<bool> runtime::multiplyBFloat16(Device &device, const Product &product) {
  const auto &[lhs, rhs, output, writing, bias] = product;
  // Finding a primitive takes as long as widening this many elements.
  constexpr int64_t minElements = 1 << 15;
  if (lhs.dtype != DType::BF16 || rhs.dtype != DType::BF16 ||
      lhs.getNumElements() + rhs.getNumElements() < minElements ||
      !isDense(lhs) || !isDense(rhs) || !hasBFloat16Units())
    return false;

  dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  if (output.isContiguous() && output.dtype != DType::F16) {
    if (dnnl::matmul::primitive_desc plan = findPlan(product, engine)) {
      SEQPAR_TRY(execute(device.getMemory(), plan, product, engine));
      return true;
    }
  }

  Product staged = product;
  staged.output = Tensor::contiguous(nullptr, DType::F32, output.sizes);
  dnnl::matmul::primitive_desc plan = findPlan(staged, engine);
  if (!plan)
    return false;
  Scratch scratch(device.getMemory());
  SEQPAR_LET(sums, scratch.allocate(DType::F32, output.sizes));
  staged.output = sums;
  if (writing == Writing::Add)
    SEQPAR_TRY(device.copy(output, sums));
  SEQPAR_TRY(execute(device.getMemory(), plan, staged, engine));
  SEQPAR_TRY(device.copy(sums, output));
  return true;
}
