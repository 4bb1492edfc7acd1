seqpar_add_library(SeqparConversion
  SOURCES
    Captures.cpp
    CollapseLoops.cpp
    ExpandMath.cpp
    Gpu/AssembleKernels.cpp
    Gpu/ElementLoops.cpp
    Gpu/Faults.cpp
    Gpu/ForwardStores.cpp
    Gpu/GpuLoops.cpp
    Gpu/OutlineGpuKernels.cpp
    KernelLoops.cpp
    LinalgLoops.cpp
    MatchMatmul.cpp
    OutlineKernels.cpp
    PackExchanges.cpp
    Runtime/EarlyReturns.cpp
    Runtime/LowerGpuOps.cpp
    Runtime/LowerOps.cpp
    Runtime/LowerToRuntime.cpp
    Runtime/Manifest.cpp
    Runtime/RuntimeBuilder.cpp
  LINK SeqparTransforms $<BUILD_INTERFACE:SeqparRuntimeABI>
  GENERATED SeqparConversionIncGen)
