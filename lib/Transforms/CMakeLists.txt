seqpar_add_library(SeqparTransforms
  SOURCES
    BindMesh.cpp
    CheckBuilder.cpp
    CheckCollectives.cpp
    Degrees.cpp
    ExpandAttention.cpp
    ExpandScalarOps.cpp
    ExpandToLinalg.cpp
    FuseElementwise.cpp
    Hoisting/EntryRewriter.cpp
    Hoisting/ExprEmitter.cpp
    Hoisting/FirstPlan.cpp
    Hoisting/HoistLengths.cpp
    Hoisting/LaterPlans.cpp
    Hoisting/PendingPlan.cpp
    Hoisting/Remarks.cpp
    Hoisting/Variants.cpp
    InsertChecks.cpp
    PrintLengths.cpp
    PrintVariance.cpp
    ProtectArguments.cpp
    VerifyCompilable.cpp
  LINK SeqparAnalysis
  GENERATED SeqparTransformsIncGen)
