seqpar_add_library(SeqparDialect
  SOURCES
    AttentionOps.cpp AttentionSyntax.cpp
    BufferizableOpInterfaceImpl.cpp
    DenseOps.cpp
    PlanOp.cpp
    SeqparAttrs.cpp
    SeqparDialect.cpp
    SeqparOps.cpp
  GENERATED SeqparDialectIncGen)
