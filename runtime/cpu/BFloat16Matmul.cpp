//===- BFloat16Matmul.cpp - Products on the bf16 units of a CPU -----------===//

#include "cpu/BFloat16Matmul.h"

#include "core/Strides.h"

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

static dnnl::memory::desc describe(const Tensor &matrix) {
  using dnnl::memory;
  return {{matrix.sizes[1], matrix.sizes[2]},
          matrix.dtype == DType::F32 ? memory::data_type::f32
                                     : memory::data_type::bf16,
          matrix.isContiguous() ? memory::format_tag::ab
                                : memory::format_tag::ba};
}

Result<bool> runtime::multiplyBFloat16(MemoryPool &memory, const Tensor &lhs,
                                       const Tensor &rhs, const Tensor &output,
                                       Writing writing) {
  // Finding a primitive takes as long as widening this many elements.
  constexpr int64_t minElements = 1 << 15;
  if (lhs.dtype != DType::BF16 || rhs.dtype != DType::BF16 ||
      lhs.getNumElements() + rhs.getNumElements() < minElements ||
      !isDense(lhs) || !isDense(rhs) || !output.isContiguous() ||
      !hasBFloat16Units())
    return false;

  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  if (writing == Writing::Add) {
    dnnl::post_ops sum;
    sum.append_sum(1);
    attributes.set_post_ops(sum);
  }
  dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::matmul::primitive_desc plan(
      {describe(lhs), describe(rhs), describe(output)}, attributes, engine,
      /*allow_empty=*/true);
  if (!plan || std::string_view(plan.impl_info_str()).starts_with("ref"))
    return false;

  Scratch scratch(memory);
  SEQPAR_LET(workspace,
             scratch.allocate(
                 DType::U8,
                 {static_cast<int64_t>(plan.scratchpad_desc().get_size())}));
  dnnl::stream stream(engine);
  dnnl::matmul(plan).execute(
      stream, {{DNNL_ARG_SRC, {plan.src_desc(), engine, lhs.data}},
               {DNNL_ARG_WEIGHTS, {plan.weights_desc(), engine, rhs.data}},
               {DNNL_ARG_DST, {plan.dst_desc(), engine, output.data}},
               {DNNL_ARG_SCRATCHPAD,
                {plan.scratchpad_desc(), engine, workspace.data}}});
  stream.wait();
  return true;
}
