seqpar_add_library(SeqparConversion
  SOURCES
    Cpu/CpuRows.cpp
    Cpu/KernelLoops.cpp
    Cpu/OutlineKernels.cpp
    Gpu/AssembleKernels.cpp
    Gpu/ElementLoops.cpp
    Gpu/Faults.cpp
    Gpu/ForwardStores.cpp
    Gpu/GpuLoops.cpp
    Gpu/GpuRows.cpp
    Gpu/OutlineGpuKernels.cpp
    Kernels/Accesses.cpp
    Kernels/Captures.cpp
    Kernels/CollapseLoops.cpp
    Kernels/ExpandMath.cpp
    Kernels/LaneBuilder.cpp
    Kernels/LinalgLoops.cpp
    Kernels/Ramps.cpp
    Kernels/RowLoops.cpp
    Kernels/Vectorizer.cpp
    Runtime/EarlyReturns.cpp
    Runtime/LowerGpuOps.cpp
    Runtime/LowerOps.cpp
    Runtime/LowerToRuntime.cpp
    Runtime/Manifest.cpp
    Runtime/PackExchanges.cpp
    Runtime/RuntimeBuilder.cpp
    Runtime/SendBuffers.cpp
    Runtime/Signatures.cpp
  LINK SeqparTransforms $<BUILD_INTERFACE:SeqparRuntimeABI>
  GENERATED SeqparConversionIncGen)
target_include_directories(SeqparConversion PRIVATE .)
