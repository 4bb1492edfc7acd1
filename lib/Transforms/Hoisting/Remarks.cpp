//===- Remarks.cpp - What hoisting tells the user -------------------------===//

#include "Remarks.h"

#include "mlir/IR/Remarks.h"
#include "seqpar/Dialect/SeqparDialect.h"

using namespace mlir;

static constexpr StringLiteral category = "seqpar-hoist-lengths";

void seqpar::remarkOnReplaced(Location plan, ArrayRef<Location> gathers) {
  if (!plan.getContext()->getRemarkEngine())
    return;
  std::string sites =
      llvm::join(llvm::map_range(gathers, describeLocation), "; ");
  remark::passed(plan, remark::RemarkOpts::name("Plan").category(category))
      << (gathers.empty() ? "this plan replaces no gather"
                          : "this plan replaces the gathers at " + sites);
}

void seqpar::remarkOnMissed(Location loc, const Twine &message) {
  if (auto remark = remark::missed(
          loc, remark::RemarkOpts::name("Gather").category(category)))
    remark << message.str();
  else
    emitRemark(loc, message);
}
