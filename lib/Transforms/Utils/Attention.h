//===- Attention.h - Building one attention op from another -----*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_UTILS_ATTENTION_H
#define SEQPAR_LIB_TRANSFORMS_UTILS_ATTENTION_H

#include "seqpar/Dialect/SeqparOps.h"

namespace seqpar {

/// Builds an attention with the layout and options of `model`. `operands` are
/// query, key and value, and `more` are the arguments that only `Op` has.
template <typename Op, typename Model, typename... More>
Op createLike(mlir::ImplicitLocOpBuilder &builder, Model model, mlir::Type type,
              std::array<mlir::Value, 3> operands, const AttentionMasks &masks,
              bool balanced, More... more) {
  return Op::create(builder, type, model.getLayout(), operands[0], operands[1],
                    operands[2], model.getDocuments(), masks.list(),
                    model.getCausal(), model.getScaleAttr(),
                    model.getBeforeAttr(), model.getAfterAttr(),
                    model.getBlockSizeAttr(), balanced, more...);
}

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_UTILS_ATTENTION_H
