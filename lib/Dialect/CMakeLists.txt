seqpar_add_library(SeqparDialect
  SOURCES
    BufferizableOpInterfaceImpl.cpp
    PlanOp.cpp
    SeqparAttrs.cpp
    SeqparDialect.cpp
    SeqparOps.cpp
  GENERATED SeqparDialectIncGen)
