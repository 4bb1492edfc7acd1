//===- Passes.h - Passes from buffers to runtime calls ----------*- C++ -*-===//

#ifndef SEQPAR_CONVERSION_PASSES_H
#define SEQPAR_CONVERSION_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace seqpar {

enum class Device : uint8_t { CPU, CUDA };

/// The names of the devices, for an option.
inline llvm::cl::ValuesClass getDeviceNames() {
  return llvm::cl::values(
      clEnumValN(Device::CPU, "cpu", "CPU kernels and MPI"),
      clEnumValN(Device::CUDA, "cuda", "CUDA kernels and NCCL"));
}

/// The global in which `--seqpar-lower-to-runtime` puts the manifest.
constexpr llvm::StringLiteral manifestSymbol = "seqparManifest";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "seqpar/Conversion/Passes.h.inc"

} // namespace seqpar

#endif // SEQPAR_CONVERSION_PASSES_H
