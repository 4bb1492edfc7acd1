//===- SeqparAttrs.cpp - Meshes, groups and the lengths type --------------===//

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "seqpar/Dialect/SeqparDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;

#include "seqpar/Dialect/SeqparEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "seqpar/Dialect/SeqparAttrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "seqpar/Dialect/SeqparTypes.cpp.inc"

void SeqparDialect::registerAttributesAndTypes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "seqpar/Dialect/SeqparAttrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "seqpar/Dialect/SeqparTypes.cpp.inc"
      >();
}

/// Parses `<a ..., b ...>`, calling `parseRest` after each name.
static AxesAttr parseAxes(AsmParser &parser,
                          function_ref<ParseResult()> parseRest) {
  SMLoc start = parser.getCurrentLocation();
  SmallVector<StringAttr> names;
  auto parseAxis = [&]() -> ParseResult {
    std::string name;
    if (parser.parseKeywordOrString(&name))
      return failure();
    names.push_back(parser.getBuilder().getStringAttr(name));
    return parseRest();
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater,
                                     parseAxis))
    return {};
  return parser.getChecked<AxesAttr>(start, parser.getContext(),
                                     ArrayRef(names));
}

//===----------------------------------------------------------------------===//
// AxesAttr
//===----------------------------------------------------------------------===//

Attribute AxesAttr::parse(AsmParser &parser, Type) {
  return parseAxes(parser, [] { return success(); });
}

void AxesAttr::print(AsmPrinter &printer) const {
  printer << '<';
  llvm::interleaveComma(getNames(), printer, [&](StringAttr name) {
    printer.printKeywordOrString(name);
  });
  printer << '>';
}

LogicalResult AxesAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                               ArrayRef<StringAttr> names) {
  for (auto [position, name] : llvm::enumerate(names))
    if (llvm::is_contained(names.take_front(position), name))
      return emitError() << "the axis " << name << " is named twice";
  return success();
}

bool AxesAttr::includes(AxesAttr other) const {
  return llvm::all_of(other.getNames(), [&](StringAttr name) {
    return llvm::is_contained(getNames(), name);
  });
}

//===----------------------------------------------------------------------===//
// MeshAttr
//===----------------------------------------------------------------------===//

Attribute MeshAttr::parse(AsmParser &parser, Type) {
  SMLoc start = parser.getCurrentLocation();
  SmallVector<int64_t> sizes;
  AxesAttr axes = parseAxes(parser, [&]() -> ParseResult {
    int64_t &size = sizes.emplace_back(unbound);
    if (parser.parseEqual())
      return failure();
    return success(succeeded(parser.parseOptionalQuestion()) ||
                   succeeded(parser.parseInteger(size)));
  });
  if (!axes)
    return {};
  return parser.getChecked<MeshAttr>(start, parser.getContext(), axes,
                                     ArrayRef(sizes));
}

void MeshAttr::print(AsmPrinter &printer) const {
  printer << '<';
  llvm::interleaveComma(llvm::zip_equal(getAxes().getNames(), getSizes()),
                        printer, [&](auto axis) {
                          auto [name, size] = axis;
                          printer.printKeywordOrString(name);
                          printer
                              << " = "
                              << (size == unbound ? "?" : std::to_string(size));
                        });
  printer << '>';
}

LogicalResult MeshAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                               AxesAttr axes, ArrayRef<int64_t> sizes) {
  if (sizes.size() != axes.getNames().size())
    return emitError() << "expected one size for each axis";
  if (sizes.size() > maxAxes)
    return emitError() << "a mesh has at most " << maxAxes << " axes";
  int64_t ranks = 1;
  for (auto [name, size] : llvm::zip_equal(axes.getNames(), sizes)) {
    if (size == unbound)
      continue;
    if (size < 1)
      return emitError() << "the axis " << name
                         << " must have a size of at least 1, but has " << size;
    if (size > maxRanks / ranks)
      return emitError() << "the axis " << name << " of size " << size
                         << " takes the mesh past the limit of " << maxRanks
                         << " ranks";
    ranks *= size;
  }
  return success();
}

MeshAttr MeshAttr::lookup(Operation *op) {
  MLIRContext *context = op->getContext();
  for (; op; op = op->getParentOp())
    if (auto mesh = dyn_cast_or_null<MeshAttr>(
            op->getDiscardableAttr(SeqparDialect::meshAttrName)))
      return mesh;
  // A module that needs no mesh may not have loaded the dialect.
  context->getOrLoadDialect<SeqparDialect>();
  return get(context, AxesAttr::get(context, {}), {});
}

size_t MeshAttr::getPosition(StringRef name) const {
  ArrayRef<StringAttr> names = getAxes().getNames();
  return llvm::find(names, name) - names.begin();
}

std::optional<int64_t> MeshAttr::getGroupSize(AxesAttr group) const {
  int64_t ranks = 1;
  for (StringAttr axis : group.getNames()) {
    int64_t size = getSizes()[getPosition(axis)];
    if (size == unbound)
      return std::nullopt;
    ranks *= size;
  }
  return ranks;
}
