seqpar_add_library(SeqparPipelines SOURCES Pipeline.cpp Registration.cpp
  LINK SeqparConversion)
