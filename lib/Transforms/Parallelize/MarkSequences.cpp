//===- MarkSequences.cpp - Naming the sequence by an option ---------------===//

#include "seqpar/Analysis/Communication.h"
#include "seqpar/Transforms/Passes.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

#include <set>

using namespace mlir;
using namespace seqpar;

static llvm::Error markSequence(ModuleOp module, StringRef item) {
  auto [name, digits] = item.rsplit('=');
  int64_t dim = 0;
  if (digits.getAsInteger(10, dim))
    return llvm::createStringError(
        "takes NAME=DIMENSION,..., such as arg0=1, not '" + item + "'");
  llvm::SetVector<std::string, SmallVector<std::string>, std::set<std::string>>
      names;
  for (func::FuncOp entry : getEntries(module)) {
    for (auto [index, type] : llvm::enumerate(entry.getArgumentTypes())) {
      std::string own = getArgumentName(entry, index);
      names.insert(own);
      if (own != name)
        continue;
      auto tensor = dyn_cast<RankedTensorType>(type);
      if (!tensor || dim < 0 || dim >= tensor.getRank())
        return llvm::createStringError(llvm::formatv(
            "names dimension {0} of '{1}', which has the type {2}", dim, name,
            type));
      entry.setArgAttr(index, SeqparDialect::sequenceAttrName,
                       Builder(module).getI64IntegerAttr(dim));
    }
  }
  if (names.contains(name.str()))
    return llvm::Error::success();
  return llvm::createStringError(
      "names '" + name +
      "', but the arguments are: " + llvm::join(names, ", "));
}

llvm::Error seqpar::markSequences(ModuleOp module,
                                  ArrayRef<std::string> items) {
  llvm::StringSet<> seen;
  for (StringRef item : items) {
    module.getContext()->loadDialect<SeqparDialect>();
    if (llvm::Error error = markSequence(module, item))
      return error;
    if (StringRef name = item.rsplit('=').first; !seen.insert(name).second)
      return llvm::createStringError("names '" + name + "' twice");
  }
  return llvm::Error::success();
}
