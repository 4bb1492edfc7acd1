//===- AttentionSyntax.cpp - The options of the attention ops -------------===//

#include "AttentionSyntax.h"

#include "seqpar/Dialect/SeqparOps.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace seqpar;

namespace {
struct TypedOperand {
  std::optional<OpAsmParser::UnresolvedOperand> operand;
  Type type;
};
} // namespace

/// Masks are told apart by their ranks, so this checks them.
static ParseResult parseMask(OpAsmParser &parser, StringRef name, int64_t rank,
                             TypedOperand &mask) {
  SMLoc place = parser.getCurrentLocation();
  if (parser.parseOperand(mask.operand.emplace()) ||
      parser.parseColonType(mask.type))
    return failure();
  auto tensor = dyn_cast<RankedTensorType>(mask.type);
  if (tensor && tensor.getRank() == rank)
    return success();
  return parser.emitError(place) << "'" << name << "' must be a " << rank
                                 << "D tensor, but got " << mask.type;
}

static ParseResult parseWord(OpAsmParser &parser, IntegerAttr &word) {
  int64_t number = 0;
  if (parser.parseInteger(number))
    return failure();
  word = parser.getBuilder().getI64IntegerAttr(number);
  return success();
}

static ParseResult parseBound(OpAsmParser &parser, IntegerAttr &bound) {
  if (succeeded(parser.parseOptionalKeyword("inf")))
    return success();
  return parseWord(parser, bound);
}

ParseResult seqpar::parseAttentionOptions(
    OpAsmParser &parser,
    std::optional<OpAsmParser::UnresolvedOperand> &documents,
    Type &documentsType, SmallVectorImpl<OpAsmParser::UnresolvedOperand> &masks,
    SmallVectorImpl<Type> &maskTypes, UnitAttr &causal, IntegerAttr &before,
    IntegerAttr &after, IntegerAttr &blockSize, UnitAttr &balanced) {
  TypedOperand keyMask, bias, blockMask;
  auto parseArguments = [&](StringRef name) -> ParseResult {
    if (name == "documents")
      return failure(parser.parseOperand(documents.emplace()) ||
                     parser.parseColonType(documentsType));
    if (name == "key_mask")
      return parseMask(parser, name, 2, keyMask);
    if (name == "bias")
      return parseMask(parser, name, 4, bias);
    if (name == "window")
      return failure(parseBound(parser, before) || parser.parseComma() ||
                     parseBound(parser, after));
    return failure(parseMask(parser, name, 4, blockMask) ||
                   parser.parseComma() || parseWord(parser, blockSize));
  };
  llvm::StringSet<> seen;
  StringRef name;
  while (succeeded(parser.parseOptionalKeyword(
      &name, {"causal", "documents", "key_mask", "window", "bias", "block_mask",
              "balanced"}))) {
    if (!seen.insert(name).second)
      return parser.emitError(parser.getNameLoc())
             << "`" << name << "` clause can appear at most once";
    if (name == "causal" || name == "balanced")
      (name == "causal" ? causal : balanced) =
          parser.getBuilder().getUnitAttr();
    else if (parser.parseLParen() || parseArguments(name) ||
             parser.parseRParen())
      return failure();
  }
  for (const TypedOperand &mask : {keyMask, bias, blockMask}) {
    if (mask.operand) {
      masks.push_back(*mask.operand);
      maskTypes.push_back(mask.type);
    }
  }
  return success();
}

void seqpar::printAttentionOptions(OpAsmPrinter &printer, Operation *,
                                   Value documents, Type, OperandRange masks,
                                   TypeRange, UnitAttr causal,
                                   IntegerAttr before, IntegerAttr after,
                                   IntegerAttr blockSize, UnitAttr balanced) {
  auto printMask = [&](StringRef name, Value mask, const Twine &more = {}) {
    if (mask)
      printer << " " << name << "(" << mask << " : " << mask.getType() << more
              << ")";
  };
  auto show = [](IntegerAttr word) {
    return word ? std::to_string(word.getInt()) : "inf";
  };
  AttentionMasks named = AttentionMasks::read(masks, blockSize != nullptr);
  if (causal)
    printer << " causal";
  printMask("documents", documents);
  printMask("key_mask", named.keyMask);
  if (before || after)
    printer << " window(" << show(before) << ", " << show(after) << ")";
  printMask("bias", named.bias);
  printMask("block_mask", named.blockMask, ", " + show(blockSize));
  if (balanced)
    printer << " balanced";
}
