seqpar_add_library(SeqparAnalysis
  SOURCES
    Communication.cpp
    Division.cpp
    Equalities.cpp
    Evaluation.cpp
    Exchanges.cpp
    ForeignLengths.cpp
    ForeignOps.cpp
    FrameState.cpp
    LengthAnalysis.cpp
    LengthExpr.cpp
    LoopDependence.cpp
    OpRules.cpp
    VarianceAnalysis.cpp
    VarianceRules.cpp
    VarianceState.cpp
  LINK SeqparDialect)
