//===- LowerOps.cpp - The runtime calls that stand for each op ------------===//
//
// Each op is replaced on its own, most by one call of a function in ABI.h. The
// arguments are 64-bit words and pointers. A buffer is passed as a description
// of its address, sizes and strides, and a list of lengths as a pointer to one
// word for each rank. Anything larger is stored on the stack as a struct, whose
// fields must be listed here in the order that ABI.h gives them. Results are
// cast back to the op's own types, so their users need not be lowered yet. No
// status is tested here: EarlyReturns.cpp adds that afterwards.
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "seqpar-runtime/ABI.h"
#include "seqpar/Dialect/DTypes.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;

static_assert(static_cast<int>(Reduction::Sum) == SeqparReduceSum &&
              static_cast<int>(Reduction::Max) == SeqparReduceMax &&
              static_cast<int>(Reduction::Min) == SeqparReduceMin);

using Values = SmallVector<Value>;

namespace {
/// Each `lower` builds the code for its op, and returns the new results.
class OpLowering {
public:
  OpLowering(RuntimeBuilder &builder, Operation *op)
      : builder(builder), op(op) {}

  Values lower(RankOp) {
    return {builder.query("seqparGroupRank", getGroup())};
  }
  Values lower(SizeOp) {
    return {builder.query("seqparGroupSize", getGroup())};
  }

  Values lower(SplitLengthsOp split) {
    return {builder.callForPointer("seqparSplitLengths",
                                   {getGroup(), split.getTotal()})};
  }

  Values lower(GatherLengthsOp gather) {
    return {builder.callForPointer(
        "seqparGatherLengths", {getSite(), getGroup(), gather.getLength()})};
  }

  Values lower(LengthOp) {
    return {builder.loadIndex(getList(0),
                              builder.query("seqparGroupRank", getGroup()))};
  }

  Values lower(OffsetOp) {
    return {builder.query("seqparOffset", {getGroup(), getList(0)})};
  }

  Values lower(TotalLengthOp) {
    return {builder.query("seqparTotalLength", {getGroup(), getList(0)})};
  }

  Values lower(PlanOp plan);
  Values lower(MapLengthsOp map);

  Values lower(RegroupLengthsOp regroup) {
    return {builder.callForPointer(
        "seqparRegroupLengths",
        {getGroup(), builder.getGroup(regroup.getSummed()),
         builder.getGroup(regroup.getType().getGroup()), getList(0)})};
  }

  Values lower(CheckEqualOp check) {
    return call("seqparCheckEqual", {builder.getSite(), getGroup(), getList(0),
                                     builder.getString(check.getLabel())});
  }

  Values lower(CheckEvenOp check) {
    // The label has the location.
    return call("seqparCheckEven",
                {getGroup(), getList(0), builder.getString(check.getLabel())});
  }

  Values lower(CheckOp check) {
    failUnless(check.getCondition(), check.getMessage(), check.getDetails());
    return {};
  }

  Values lower(GuardOp guard) {
    failUnless(guard.getCondition(), guard.getMessage(), guard.getDetails());
    return {guard.getValue()};
  }

  Values lower(OverwriteOp overwrite) { return {overwrite.getValue()}; }

  Values lower(BufferSplitOp split) {
    return exchange("seqparSplit", {getWord(split.getDim()), getList(2)});
  }

  Values lower(BufferAllGatherOp gather) {
    return exchange("seqparAllGather", {getWord(gather.getDim()), getList(2)});
  }

  Values lower(BufferReduceScatterOp it) {
    return exchange("seqparReduceScatter", {getWord(it.getDim()), getList(2)});
  }

  Values lower(BufferAllToAllOp it) { return trade("seqparAllToAll", it); }
  Values lower(BufferKeyHeadsAllToAllOp it) {
    return trade("seqparKeyHeadsAllToAll", it);
  }

  Values lower(BufferAllReduceOp reduce) {
    return exchange("seqparAllReduce",
                    getWord(static_cast<uint64_t>(reduce.getReduction())));
  }

  Values lower(BufferMatmulOp matmul) {
    Values arguments{getSite(),
                     getView(0),
                     getView(1),
                     getView(2),
                     getWord(matmul.getBatchRank()),
                     getWord(matmul.getDepthRank())};
    if (!matmul.getBias())
      return call(matmul.getOverwrites() ? "seqparProduct" : "seqparMatmul",
                  arguments);
    arguments.push_back(builder.describe(matmul.getBias()));
    return call("seqparLinear", arguments);
  }

  Values lower(BufferPackedExchangeOp packed);
  Values lower(BufferAttentionOp attention);
  Values lower(BufferRingAttentionOp ring);
  Values lower(BufferMergedAttentionOp merged);
  Values lower(BufferParameterOp parameter);
  Values lower(ParameterSizeOp size);
  Values lower(BufferParameterPieceOp piece);
  Values lower(LaunchOp launch);
  Values lower(memref::AllocOp alloc);

  Values lower(memref::DeallocOp dealloc) {
    MemRefDescriptor buffer(builder.toLLVM(dealloc.getMemref()));
    return call("seqparRelease", buffer.allocatedPtr(builder, op->getLoc()));
  }

  Values lower(memref::CopyOp) {
    return call("seqparCopy", {builder.getSite(), getView(0), getView(1)});
  }

private:
  Value getGroup() {
    return builder.getGroup(cast<GroupOpInterface>(op).getGroup());
  }
  Value getList(unsigned operand) {
    return builder.toLLVM(op->getOperand(operand));
  }
  Value getView(unsigned operand, ArrayRef<unsigned> order = {}) {
    return builder.describe(op->getOperand(operand), order);
  }
  Value getWord(uint64_t value) {
    return builder.getWord(static_cast<int64_t>(value));
  }

  /// Users know the op by the name that it has on tensors.
  Value getSite() {
    StringRef name = op->getName().stripDialect();
    name.consume_front("buffer.");
    return builder.getSite(("seqpar." + name).str());
  }

  Values call(StringRef name, ValueRange arguments) {
    builder.call(name, arguments);
    return {};
  }

  Values exchange(StringRef name, ValueRange details) {
    Values arguments{getSite(), getGroup(), getView(0), getView(1)};
    llvm::append_range(arguments, details);
    return call(name, arguments);
  }

  template <typename TradeOp>
  Values trade(StringRef name, TradeOp it) {
    return exchange(name, {getWord(it.getSplitDim()), getList(2),
                           getWord(it.getConcatDim()), getList(3)});
  }

  template <typename AttentionOp>
  Values attend(AttentionOp attention, Value ring, Value mergingGroup);
  Values describeParameter(StringRef key, Value index, ShapedType type);
  Value spillShape(MemRefType type, ValueRange dynamicSizes);
  void failUnless(Value condition, StringRef message, ValueRange details);
  Value toPlanWord(Value value);
  func::FuncOp getKernelAdapter(LaunchOp launch);

  RuntimeBuilder &builder;
  Operation *op;
};
} // namespace

void OpLowering::failUnless(Value condition, StringRef message,
                            ValueRange details) {
  auto choice = scf::IfOp::create(builder, condition, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(choice.elseBlock());
  call("seqparFail", {builder.getSite(), builder.getString(message),
                      getWord(details.size()), builder.spill(details)});
}

Value OpLowering::toPlanWord(Value value) {
  Type type = value.getType();
  Type word = builder.getI64Type();
  if (type.isIndex() || type == word)
    return builder.toLLVM(value);
  if (type.isInteger(1))
    return arith::ExtUIOp::create(builder, word, value);
  if (type.isInteger())
    return arith::ExtSIOp::create(builder, word, value);
  // Upstream widens bf16 to f32 only.
  if (type.getIntOrFloatBitWidth() < 32)
    value = arith::ExtFOp::create(builder, builder.getF32Type(), value);
  if (!type.isF64())
    value = arith::ExtFOp::create(builder, builder.getF64Type(), value);
  return arith::BitcastOp::create(builder, word, value);
}

Values OpLowering::lower(PlanOp plan) {
  Values fields;
  auto addItem = [&](int64_t kind, const PlanAgreement &item) {
    fields.append({builder.getWord(kind), builder.getGroup(item.group),
                   toPlanWord(item.value),
                   item.condition ? toPlanWord(item.condition) : getWord(1),
                   builder.getString(item.label)});
  };
  for (const PlanLength &item : plan.getLengthItems())
    addItem(SeqparPlanLength,
            {item.length, item.group, {}, builder.getStringAttr("")});
  for (const PlanAgreement &item : plan.getAgreementItems()) {
    if (isa<FloatType>(item.value.getType()))
      addItem(SeqparPlanFloat, item);
    else
      addItem(item.isEven ? SeqparPlanEvenShare : SeqparPlanInteger, item);
  }

  size_t count = plan.getNumResults();
  Value lists = builder.reserveWords(count);
  call("seqparPlan", {getSite(), getGroup(), getWord(plan.getFirst()),
                      getWord(count + plan.getValues().size()),
                      builder.spill(fields), lists});
  Values results;
  for (size_t i = 0; i < count; ++i)
    results.push_back(builder.loadPointer(lists, static_cast<int64_t>(i)));
  return results;
}

Values OpLowering::lower(MapLengthsOp map) {
  Value list = builder.callForPointer("seqparNewLengths", getGroup());
  auto loop =
      scf::ForOp::create(builder, arith::ConstantIndexOp::create(builder, 0),
                         builder.query("seqparGroupSize", getGroup()),
                         arith::ConstantIndexOp::create(builder, 1));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  Value place = loop.getInductionVar();
  Block *body = map.getBody();
  for (BlockArgument entry : body->getArguments())
    entry.replaceAllUsesWith(
        builder.loadIndex(getList(entry.getArgNumber()), place));
  for (Operation &nested :
       llvm::make_early_inc_range(body->without_terminator()))
    nested.moveBefore(loop.getBody()->getTerminator());
  LLVM::StoreOp::create(builder, builder.toLLVM(body->back().getOperand(0)),
                        builder.getWordAddress(list, place));
  return {list};
}

Values OpLowering::lower(BufferPackedExchangeOp packed) {
  bool isGather = packed.getSplitLengths().empty();
  Values parts;
  for (auto [i, isKeyHeads] : llvm::enumerate(packed.getKeyHeads()))
    parts.append(
        {builder.describe(packed.getInputs()[i]),
         builder.describe(packed.getOutputs()[i]),
         isGather ? LLVM::ZeroOp::create(builder, builder.getPointerType())
                  : builder.toLLVM(packed.getSplitLengths()[i]),
         builder.toLLVM(packed.getConcatLengths()[i]), getWord(isKeyHeads)});
  return call(
      "seqparPackedExchange",
      {builder.getSite(isGather ? "seqpar.all_gather" : "seqpar.all_to_all"),
       getGroup(), getWord(packed.getInputs().size()), builder.spill(parts),
       getWord(packed.getSplitDim()), getWord(packed.getConcatDim()),
       getWord(packed.getOuterDim())});
}

template <typename AttentionOp>
Values OpLowering::attend(AttentionOp attention, Value ring,
                          Value mergingGroup) {
  AttentionDims dims(attention.getLayout());
  std::array order{dims.batch, dims.rows, dims.heads, dims.channels};
  Values arguments{getSite()};
  for (Value buffer : {attention.getQuery(), attention.getKey(),
                       attention.getValue(), attention.getOutput()})
    arguments.push_back(builder.describe(buffer, order));

  Value null = LLVM::ZeroOp::create(builder, builder.getPointerType());
  auto describe = [&](Value mask) {
    return mask ? builder.describe(mask) : null;
  };
  FloatAttr scale = attention.getScaleAttr();
  auto masks = AttentionMasks::read(attention.getMasks(),
                                    attention.getBlockSizeAttr() != nullptr);
  arguments.push_back(builder.spill(
      {getWord(sizeof(SeqparAttentionOptions)),
       scale ? builder.spill(
                   arith::ConstantOp::create(builder, scale).getResult())
             : null,
       getWord(attention.getCausal()), describe(attention.getDocuments()),
       describe(masks.keyMask), getWord(attention.getBefore().value_or(-1)),
       getWord(attention.getAfter().value_or(-1)), describe(masks.bias),
       describe(masks.blockMask), getWord(attention.getBlockSize().value_or(0)),
       ring ? ring : null, getWord(attention.getBalanced()),
       mergingGroup ? mergingGroup : null}));
  return call("seqparAttend", arguments);
}

Values OpLowering::lower(BufferAttentionOp attention) {
  return attend(attention, /*ring=*/nullptr, /*mergingGroup=*/nullptr);
}

Values OpLowering::lower(BufferRingAttentionOp ring) {
  return attend(ring,
                builder.spill({getGroup(), ring.getQueryRows(),
                               ring.getKeyRows(), ring.getFirstHead(),
                               ring.getQueryHeads(), ring.getKeyHeads()}),
                /*mergingGroup=*/nullptr);
}

Values OpLowering::lower(BufferMergedAttentionOp merged) {
  return attend(merged, /*ring=*/nullptr, builder.spill(getGroup()));
}

/// Returns the first arguments of the calls for parameters. The last of them
/// receives the sizes.
Values OpLowering::describeParameter(StringRef key, Value index,
                                     ShapedType type) {
  Value sizes =
      builder.spill(llvm::map_to_vector(type.getShape(), [&](int64_t size) {
        return builder.getWord(ShapedType::isDynamic(size) ? -1 : size);
      }));
  return {builder.getSite("seqpar.parameter"),
          builder.getString(key),
          index ? index : getWord(0),
          builder.getDType(type.getElementType()),
          getWord(type.getRank()),
          sizes};
}

Value OpLowering::spillShape(MemRefType type, ValueRange dynamicSizes) {
  auto dynamicSize = dynamicSizes.begin();
  return builder.spill(llvm::map_to_vector(type.getShape(), [&](int64_t size) {
    return ShapedType::isDynamic(size) ? *dynamicSize++ : builder.getWord(size);
  }));
}

Values OpLowering::lower(BufferParameterOp parameter) {
  Values arguments = describeParameter(parameter.getKey(), parameter.getIndex(),
                                       parameter.getType());
  Value data = builder.callForPointer("seqparParameter", arguments);
  return {builder.createBuffer(parameter.getType(), data, arguments.back())};
}

Values OpLowering::lower(ParameterSizeOp size) {
  Values arguments = describeParameter(size.getKey(), size.getIndex(),
                                       cast<ShapedType>(size.getStored()));
  call("seqparParameterSizes", arguments);
  return {builder.loadIndex(arguments.back(), getWord(size.getDim()))};
}

Values OpLowering::lower(BufferParameterPieceOp piece) {
  Values arguments = describeParameter(piece.getKey(), piece.getIndex(),
                                       cast<ShapedType>(piece.getStored()));
  Value block = builder.reserveWords(1);
  arguments.append({piece.getRows(), piece.getStride(),
                    getWord(piece.getRanges().size() / 2),
                    builder.spill(piece.getRanges()), block});
  Value data = builder.callForPointer("seqparParameterPiece", arguments);
  return {builder.createBuffer(piece.getType(), data,
                               spillShape(piece.getType(), piece.getSizes()),
                               builder.loadPointer(block, 0))};
}

Values OpLowering::lower(memref::AllocOp alloc) {
  MemRefType type = alloc.getType();
  Value sizes = spillShape(type, alloc.getDynamicSizes());
  Value data = builder.callForPointer(
      "seqparAllocate",
      {builder.getSite(), getWord(getByteWidth(type.getElementType())),
       getWord(type.getRank()), sizes});
  return {builder.createBuffer(type, data, sizes)};
}

/// Returns a `SeqparKernel` that unpacks the captures and calls the kernel.
func::FuncOp OpLowering::getKernelAdapter(LaunchOp launch) {
  std::string name = (launch.getKernel() + ".adapter").str();
  if (auto known = builder.getSymbols().lookup<func::FuncOp>(name))
    return known;

  OpBuilder::InsertionGuard guard(builder);
  Type word = builder.getI64Type();
  func::FuncOp adapter =
      builder.beginFunction(name, {word, word, builder.getPointerType()});
  adapter.setPrivate();
  Values arguments;
  for (Value end : adapter.getArguments().slice(1, 2))
    arguments.push_back(builder.fromLLVM(end, builder.getIndexType()));
  arguments.append(builder.reload(adapter.getArguments().back(),
                                  launch.getCaptures().getTypes()));
  builder.callFunction(
      builder.getSymbols().lookup<func::FuncOp>(launch.getKernel()), arguments);
  return adapter;
}

Values OpLowering::lower(LaunchOp launch) {
  func::FuncOp adapter = getKernelAdapter(launch);
  Value kernel = func::ConstantOp::create(builder, adapter.getFunctionType(),
                                          adapter.getName());
  return call("seqparRunKernel",
              {builder.getSite(), kernel, launch.getCount(), launch.getCost(),
               builder.spill(launch.getCaptures())});
}

/// Whether the runtime's views and allocations can stand for `type`.
static bool isPlainBuffer(Type type) {
  auto buffer = dyn_cast<MemRefType>(type);
  return buffer && buffer.isStrided() && !buffer.getMemorySpace() &&
         getDTypeName(buffer.getElementType());
}

static LogicalResult verifyBuffers(Operation *op) {
  for (Type type :
       llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()))
    if (isa<BaseMemRefType>(type) && !isPlainBuffer(type))
      return op->emitOpError() << "has the type " << type
                               << ", which the runtime does not support";
  if (auto alloc = dyn_cast<memref::AllocOp>(op);
      alloc && !alloc.getType().getLayout().isIdentity())
    return op->emitOpError("must have the identity layout");
  return success();
}

LogicalResult seqpar::lowerOp(RuntimeBuilder &builder, Operation *op) {
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<RankOp, SizeOp, SplitLengthsOp, GatherLengthsOp, LengthOp, OffsetOp,
            CheckEvenOp, TotalLengthOp, PlanOp, MapLengthsOp, RegroupLengthsOp,
            CheckEqualOp, CheckOp, GuardOp, OverwriteOp, BufferSplitOp,
            BufferAllGatherOp, BufferAllToAllOp, BufferAllReduceOp,
            BufferPackedExchangeOp, BufferMatmulOp, BufferAttentionOp,
            BufferKeyHeadsAllToAllOp, BufferRingAttentionOp,
            BufferMergedAttentionOp, BufferParameterOp, BufferParameterPieceOp,
            ParameterSizeOp, BufferReduceScatterOp, LaunchOp, memref::AllocOp,
            memref::DeallocOp, memref::CopyOp>([&](auto typed) {
        if (failed(verifyBuffers(op)))
          return failure();
        builder.setInsertionPoint(op);
        builder.setLoc(op->getLoc());
        Values results = OpLowering(builder, op).lower(typed);
        for (auto [old, result] : llvm::zip_equal(op->getResults(), results))
          old.replaceAllUsesWith(builder.fromLLVM(result, old.getType()));
        op->erase();
        return success();
      })
      .Default([](Operation *) { return success(); });
}
