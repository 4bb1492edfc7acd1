seqpar_add_library(SeqparTransforms
  SOURCES
    Checks/CheckCollectives.cpp
    Checks/InsertChecks.cpp
    Checks/PrintVariance.cpp
    Checks/VerifyCompilable.cpp
    Fusion/ChooseDestinations.cpp
    Fusion/Elements.cpp
    Fusion/FuseElementwise.cpp
    Fusion/FuseRows.cpp
    Fusion/KernelBody.cpp
    Fusion/MatchMatmul.cpp
    Hoisting/EntryRewriter.cpp
    Hoisting/FirstPlan.cpp
    Hoisting/HoistLengths.cpp
    Hoisting/LaterPlans.cpp
    Hoisting/PendingPlan.cpp
    Hoisting/PrintLengths.cpp
    Hoisting/Remarks.cpp
    Hoisting/Variants.cpp
    Legalize/ExpandScalarOps.cpp
    Legalize/ExpandToLinalg.cpp
    Legalize/ProtectArguments.cpp
    Legalize/Simplify.cpp
    Mesh/BindMesh.cpp
    Mesh/Degrees.cpp
    Parallelize/ExpandAttention.cpp
    Parallelize/GatherCut.cpp
    Parallelize/GroupExchanges.cpp
    Parallelize/Parallelize.cpp
    Parallelize/RowRules.cpp
    Parallelize/ShardRewriter.cpp
    Parallelize/Sharding.cpp
    Utils/CheckBuilder.cpp
    Utils/ExprEmitter.cpp
  LINK SeqparAnalysis
  GENERATED SeqparTransformsIncGen)
target_include_directories(SeqparTransforms PRIVATE .)
