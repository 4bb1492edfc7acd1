//===- AttentionEncoding.h - The properties of attention in bytecode *- C++
//-*-===//
//
// Those of version 1 stand as ODS would encode them, and later ones follow.
//
//===----------------------------------------------------------------------===//

#ifndef SEQPAR_LIB_DIALECT_ATTENTIONENCODING_H
#define SEQPAR_LIB_DIALECT_ATTENTIONENCODING_H

#include "Version.h"
#include "seqpar/Dialect/SeqparDialect.h"

namespace seqpar {
namespace detail {

template <typename Properties>
using GroupOf = decltype(Properties::group);
template <typename Properties>
using RingOf = decltype(Properties::ring);

/// Before this version of bytecode, segment sizes are an attribute.
constexpr uint64_t sparseSegmentsVersion = 6;

/// Calls `coder` with the properties in their order, until it fails.
template <typename Properties, typename Coder>
bool codeAttention(Properties &it, Coder coder, bool hasSparseSegments,
                   uint64_t version) {
  constexpr bool hasRing = llvm::is_detected<RingOf, Properties>::value;
  bool isGood = coder.optional(it.causal);
  if constexpr (llvm::is_detected<GroupOf, Properties>::value)
    isGood = isGood && coder.required(it.group);
  isGood = isGood && coder.required(it.layout) &&
           (hasSparseSegments || coder.dense(it.operandSegmentSizes));
  if constexpr (hasRing)
    isGood = isGood && coder.optional(it.ring);
  isGood = isGood && coder.optional(it.scale);
  if constexpr (hasRing)
    isGood = isGood && coder.optional(it.ulysses);
  isGood =
      isGood && (!hasSparseSegments || coder.sparse(it.operandSegmentSizes));
  return isGood &&
         (version < 2 ||
          (coder.optional(it.before) && coder.optional(it.after) &&
           coder.optional(it.blockSize) && coder.optional(it.balanced)));
}

struct PropertyReader {
  template <typename Attr>
  bool optional(Attr &attr) {
    return succeeded(reader.readOptionalAttribute(attr));
  }
  template <typename Attr>
  bool required(Attr &attr) {
    return succeeded(reader.readAttribute(attr));
  }
  bool sparse(llvm::MutableArrayRef<int32_t> sizes) {
    return succeeded(reader.readSparseArray(sizes));
  }
  bool dense(llvm::MutableArrayRef<int32_t> sizes) {
    mlir::DenseI32ArrayAttr attr;
    return required(attr) &&
           succeeded(mlir::convertFromAttribute(
               sizes, attr, [&] { return reader.emitError(); }));
  }

  mlir::DialectBytecodeReader &reader;
};

struct PropertyWriter {
  bool optional(mlir::Attribute attr) {
    writer.writeOptionalAttribute(attr);
    return true;
  }
  bool required(mlir::Attribute attr) {
    writer.writeAttribute(attr);
    return true;
  }
  bool sparse(llvm::ArrayRef<int32_t> sizes) {
    writer.writeSparseArray(sizes);
    return true;
  }
  bool dense(llvm::ArrayRef<int32_t> sizes) {
    return required(mlir::DenseI32ArrayAttr::get(context, sizes));
  }

  mlir::DialectBytecodeWriter &writer;
  mlir::MLIRContext *context;
};

} // namespace detail

template <typename Properties>
llvm::LogicalResult readAttention(mlir::DialectBytecodeReader &reader,
                                  Properties &properties) {
  const mlir::DialectVersion *given =
      reader.getDialectVersion<SeqparDialect>().value_or(nullptr);
  return llvm::success(detail::codeAttention(
      properties, detail::PropertyReader{reader},
      reader.getBytecodeVersion() >= detail::sparseSegmentsVersion,
      given ? static_cast<const SeqparVersion *>(given)->number : 1));
}

template <typename Properties>
void writeAttention(mlir::DialectBytecodeWriter &writer,
                    mlir::MLIRContext *context, Properties &properties) {
  detail::codeAttention(properties, detail::PropertyWriter{writer, context},
                        static_cast<uint64_t>(writer.getBytecodeVersion()) >=
                            detail::sparseSegmentsVersion,
                        SeqparVersion::current);
}

} // namespace seqpar

#endif // SEQPAR_LIB_DIALECT_ATTENTIONENCODING_H
