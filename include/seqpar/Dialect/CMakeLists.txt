set(LLVM_TARGET_DEFINITIONS SeqparDialect.td)
mlir_tablegen(SeqparDialect.h.inc -gen-dialect-decls)
mlir_tablegen(SeqparDialect.cpp.inc -gen-dialect-defs)
mlir_tablegen(SeqparAttrs.h.inc -gen-attrdef-decls)
mlir_tablegen(SeqparAttrs.cpp.inc -gen-attrdef-defs)
mlir_tablegen(SeqparTypes.h.inc -gen-typedef-decls)
mlir_tablegen(SeqparTypes.cpp.inc -gen-typedef-defs)
mlir_tablegen(SeqparEnums.h.inc -gen-enum-decls)
mlir_tablegen(SeqparEnums.cpp.inc -gen-enum-defs)

set(LLVM_TARGET_DEFINITIONS SeqparInterfaces.td)
mlir_tablegen(SeqparInterfaces.h.inc -gen-op-interface-decls)
mlir_tablegen(SeqparInterfaces.cpp.inc -gen-op-interface-defs)

set(LLVM_TARGET_DEFINITIONS SeqparInternalOps.td)
mlir_tablegen(SeqparOps.h.inc -gen-op-decls)
mlir_tablegen(SeqparOps.cpp.inc -gen-op-defs)

add_public_tablegen_target(SeqparDialectIncGen)
