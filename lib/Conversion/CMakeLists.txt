seqpar_add_library(SeqparConversion
  SOURCES
    CollapseLoops.cpp
    ExpandMath.cpp
    KernelLoops.cpp
    MatchMatmul.cpp
    OutlineKernels.cpp
    Runtime/EarlyReturns.cpp
    Runtime/LowerOps.cpp
    Runtime/LowerToRuntime.cpp
    Runtime/Manifest.cpp
    Runtime/RuntimeBuilder.cpp
  LINK SeqparTransforms SeqparRuntimeABI
  GENERATED SeqparConversionIncGen)
