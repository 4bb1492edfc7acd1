//===- PlanOp.cpp - The items, syntax and rules of seqpar.plan ------------===//

#include "PlanSyntax.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace seqpar;

void PlanOp::build(OpBuilder &builder, OperationState &state, bool first,
                   AxesAttr group, ArrayRef<PlanLength> lengths,
                   ArrayRef<PlanAgreement> agreements) {
  SmallVector<Value> lengthValues, values, conditions;
  SmallVector<Type> types;
  SmallVector<Attribute> groups, labels;
  SmallVector<bool> isConditional, isEven;
  for (const PlanLength &item : lengths) {
    lengthValues.push_back(item.length);
    types.push_back(LengthsType::get(item.group));
  }
  for (const PlanAgreement &item : agreements) {
    values.push_back(item.value);
    groups.push_back(item.group);
    labels.push_back(item.label);
    isConditional.push_back(item.condition != nullptr);
    isEven.push_back(item.isEven);
    if (item.condition)
      conditions.push_back(item.condition);
  }
  build(builder, state, types, lengthValues, values, conditions, first, group,
        builder.getArrayAttr(groups), builder.getArrayAttr(labels),
        isConditional, isEven);
}

SmallVector<PlanLength> PlanOp::getLengthItems() {
  SmallVector<PlanLength> items;
  for (auto [length, type] : llvm::zip_equal(getLengths(), getResultTypes()))
    items.push_back({length, cast<LengthsType>(type).getGroup()});
  return items;
}

SmallVector<PlanAgreement> PlanOp::getAgreementItems() {
  SmallVector<PlanAgreement> items;
  auto condition = getConditions().begin();
  for (auto [value, group, label, isConditional, isEven] :
       llvm::zip_equal(getValues(), getValueGroups(), getLabels(),
                       getIsConditional(), getIsEven()))
    items.push_back({value, cast<AxesAttr>(group),
                     isConditional ? *condition++ : Value(),
                     cast<StringAttr>(label), isEven});
  return items;
}

static LogicalResult verifyFirstPlan(PlanOp plan) {
  if (plan.getGroup() != MeshAttr::lookup(plan).getAxes())
    return plan.emitOpError("is first, so it must be over the whole mesh");
  if (!isa<FunctionOpInterface>(plan->getParentOp()) ||
      !plan->getBlock()->isEntryBlock())
    return plan.emitOpError(
        "is first, so it must be in the entry block of a function");
  for (Operation *op = plan->getPrevNode(); op; op = op->getPrevNode()) {
    if (!isa<CollectiveOpInterface>(op))
      continue;
    InFlightDiagnostic error =
        plan.emitOpError("is first, but follows another collective");
    error.attachNote(op->getLoc()) << "that collective is here";
    return error;
  }
  return success();
}

LogicalResult PlanOp::verify() {
  size_t count = getValues().size();
  if (getLengths().size() != getNumResults())
    return emitOpError("needs one result for each length");
  if (getValueGroups().size() != count || getLabels().size() != count ||
      getIsConditional().size() != count || getIsEven().size() != count ||
      static_cast<size_t>(llvm::count(getIsConditional(), true)) !=
          getConditions().size())
    return emitOpError("needs a group, a label and at most one condition for "
                       "each value");

  auto groups = llvm::to_vector(getValueGroups().getAsRange<AxesAttr>());
  for (const PlanLength &item : getLengthItems())
    groups.push_back(item.group);
  for (AxesAttr group : groups)
    if (!getGroup().includes(group))
      return emitOpError() << "has an item over " << group
                           << ", which is not within its own group";
  for (Type type : getValues().getTypes())
    if (!type.isIndex() && type.getIntOrFloatBitWidth() > 64)
      return emitOpError() << "cannot compare " << type
                           << ", which is wider than 64 bits";
  for (const PlanAgreement &item : getAgreementItems())
    if (item.isEven && !item.value.getType().isIndex())
      return emitOpError("needs an index for a share that is 'even'");
  return getFirst() ? verifyFirstPlan(*this) : success();
}

//===----------------------------------------------------------------------===//
// Syntax
//===----------------------------------------------------------------------===//

static ParseResult parseOverGroup(OpAsmParser &parser, AxesAttr &group) {
  return failure(parser.parseKeyword("over") ||
                 parser.parseCustomAttributeWithFallback(group));
}

static ParseResult parseOptionalClause(OpAsmParser &parser, StringRef keyword,
                                       function_ref<ParseResult()> parseItem) {
  if (failed(parser.parseOptionalKeyword(keyword)))
    return success();
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseItem);
}

/// Gives each of several items a line of its own.
template <typename Item, typename PrintItem>
static void printOptionalClause(OpAsmPrinter &printer, StringRef keyword,
                                const SmallVector<Item> &items,
                                PrintItem printItem) {
  if (items.empty())
    return;
  printer << ' ' << keyword << '(';
  printer.increaseIndent();
  llvm::interleave(
      items,
      [&](const Item &item) {
        if (items.size() > 1)
          printer.printNewline();
        printItem(item);
      },
      [&] { printer << ','; });
  printer.decreaseIndent();
  printer << ')';
}

ParseResult seqpar::parsePlanLengths(OpAsmParser &parser,
                                     UnresolvedOperands &lengths,
                                     SmallVectorImpl<Type> &types) {
  return parseOptionalClause(parser, "lengths", [&]() -> ParseResult {
    AxesAttr group;
    if (parser.parseOperand(lengths.emplace_back()) ||
        parseOverGroup(parser, group))
      return failure();
    types.push_back(LengthsType::get(group));
    return success();
  });
}

void seqpar::printPlanLengths(OpAsmPrinter &printer, PlanOp plan, OperandRange,
                              TypeRange) {
  printOptionalClause(printer, "lengths", plan.getLengthItems(),
                      [&](const PlanLength &item) {
                        printer << item.length << " over ";
                        printer.printStrippedAttrOrType(item.group);
                      });
}

ParseResult seqpar::parsePlanAgreements(OpAsmParser &parser,
                                        UnresolvedOperands &values,
                                        SmallVectorImpl<Type> &types,
                                        UnresolvedOperands &conditions,
                                        ArrayAttr &groups, ArrayAttr &labels,
                                        DenseBoolArrayAttr &isConditional,
                                        DenseBoolArrayAttr &isEven) {
  Builder &builder = parser.getBuilder();
  SmallVector<Attribute> groupList, labelList;
  SmallVector<bool> conditionFlags, evenFlags;
  auto parseItem = [&]() -> ParseResult {
    AxesAttr group;
    if (parser.parseOperand(values.emplace_back()) ||
        parser.parseColonType(types.emplace_back()) ||
        parseOverGroup(parser, group))
      return failure();
    conditionFlags.push_back(succeeded(parser.parseOptionalKeyword("if")));
    if (conditionFlags.back() && parser.parseOperand(conditions.emplace_back()))
      return failure();
    evenFlags.push_back(succeeded(parser.parseOptionalKeyword("even")));
    std::string label;
    if (parser.parseKeyword("as") || parser.parseString(&label))
      return failure();
    groupList.push_back(group);
    labelList.push_back(builder.getStringAttr(label));
    return success();
  };
  if (parseOptionalClause(parser, "agree", parseItem))
    return failure();
  groups = builder.getArrayAttr(groupList);
  labels = builder.getArrayAttr(labelList);
  isConditional = builder.getDenseBoolArrayAttr(conditionFlags);
  isEven = builder.getDenseBoolArrayAttr(evenFlags);
  return success();
}

void seqpar::printPlanAgreements(OpAsmPrinter &printer, PlanOp plan,
                                 OperandRange, TypeRange, OperandRange,
                                 ArrayAttr, ArrayAttr, DenseBoolArrayAttr,
                                 DenseBoolArrayAttr) {
  printOptionalClause(printer, "agree", plan.getAgreementItems(),
                      [&](const PlanAgreement &item) {
                        printer << item.value << " : " << item.value.getType()
                                << " over ";
                        printer.printStrippedAttrOrType(item.group);
                        if (item.condition)
                          printer << " if " << item.condition;
                        printer << (item.isEven ? " even as " : " as ")
                                << item.label;
                      });
}
