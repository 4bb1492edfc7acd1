//===- NativeCode.cpp - From LLVM IR to a shared object -------------------===//

#include "NativeCode.h"

#include "mlir/ExecutionEngine/OptUtils.h"
#include "seqpar-runtime/ABI.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/ToolOutputFile.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;

StringRef seqpar::getCpuLevel() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("x86-64-v4"))
    return "x86-64-v4";
  if (__builtin_cpu_supports("x86-64-v3"))
    return "x86-64-v3";
  if (__builtin_cpu_supports("x86-64-v2"))
    return "x86-64-v2";
#endif
  return "";
}

static Expected<std::unique_ptr<TargetMachine>>
createTargetMachine(StringRef level) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  Triple triple(sys::getProcessTriple());
  std::string problem;
  const Target *target = TargetRegistry::lookupTarget(triple, problem);
  if (!target)
    return createStringError(problem);
  return std::unique_ptr<TargetMachine>(target->createTargetMachine(
      triple, level, /*Features=*/"", TargetOptions(), Reloc::PIC_));
}

static void addSection(Module &module, StringRef section, StringRef symbol,
                       StringRef bytes) {
  Constant *data = ConstantDataArray::getString(module.getContext(), bytes,
                                                /*AddNull=*/false);
  GlobalVariable *global = module.getOrInsertGlobal(symbol, data->getType());
  global->setInitializer(data);
  global->setConstant(true);
  global->setSection(section);
}

static void prepareFunctions(Module &module) {
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.setDoesNotThrow();
    // The code between kernels runs once for each of them, so its size and
    // compile time matter, not its speed.
    if (!function.getName().starts_with("seqpar.kernel"))
      function.addFnAttr(Attribute::OptimizeForSize);
    else // The products and the attention around a kernel use AVX-512 anyway.
      function.addFnAttr("prefer-vector-width", "512");
    if (function.getName().starts_with("seqparEntry"))
      continue;
    // A function called "memcpy" must not catch the calls that LLVM adds.
    function.setLinkage(GlobalValue::InternalLinkage);
    function.setName(function.getName() + ".local");
  }
}

/// LLVM calls this wherever it keeps a bf16 in an f32 register, such as across
/// a branch, and libgcc has it only from version 13.
static Error defineBFloat16Rounding(Module &module) {
  constexpr StringLiteral definition = R"(
    define hidden bfloat @__truncsfbf2(float %value) nounwind {
      %bits = bitcast float %value to i32
      %high = lshr i32 %bits, 16
      %odd = and i32 %high, 1
      %bias = add i32 %odd, u0x7fff
      %rounded = add i32 %bits, %bias
      %quieted = or i32 %bits, u0x400000
      %isNaN = fcmp uno float %value, %value
      %chosen = select i1 %isNaN, i32 %quieted, i32 %rounded
      %shifted = lshr i32 %chosen, 16
      %half = trunc i32 %shifted to i16
      %result = bitcast i16 %half to bfloat
      ret bfloat %result
    })";
  SMDiagnostic problem;
  if (parseAssemblyInto({definition, "bf16"}, &module, nullptr, problem))
    return createStringError(problem.getMessage());
  return Error::success();
}

/// Prefers the linker that the wheel carries, and then the one that the build
/// found, which may have been moved since.
static Expected<std::string> findLinker() {
  SmallString<128> carried(sys::fs::getMainExecutable("", nullptr));
  sys::path::remove_filename(carried);
  sys::path::append(carried, "seqpar-lld");
  if (sys::fs::can_execute(carried))
    return std::string(carried);
  if (sys::fs::can_execute(SEQPAR_LINKER))
    return SEQPAR_LINKER;
  for (StringRef name : {"ld.lld-22", "ld.lld", "ld"})
    if (ErrorOr<std::string> path = sys::findProgramByName(name))
      return *path;
  return createStringError("no linker is on the PATH; install lld");
}

/// The file is removed with the result, or at a signal.
static Expected<std::unique_ptr<ToolOutputFile>>
createScratchFile(StringRef suffix) {
  // LLVM's own function would also replace each "%" in the folder's name.
  SmallString<128> folder;
  sys::path::system_temp_directory(/*erasedOnReboot=*/true, folder);
  std::string path = (folder + "/seqpar-XXXXXX" + suffix).str();
  int descriptor = mkstemps(path.data(), suffix.size());
  if (descriptor < 0)
    return createStringError("cannot create a temporary file in '" + folder +
                             "': " + errnoAsErrorCode().message());
  return std::make_unique<ToolOutputFile>(path, descriptor);
}

static Error writeObject(Module &module, TargetMachine &machine,
                         ToolOutputFile &object) {
  legacy::PassManager emitter;
  if (machine.addPassesToEmitFile(emitter, object.os(), nullptr,
                                  CodeGenFileType::ObjectFile))
    return createStringError("LLVM cannot write objects for this machine");
  emitter.run(module);
  object.os().close();
  if (std::error_code error = object.os().error()) {
    object.os().clear_error();
    return createFileError(object.getFilename(), error);
  }
  return Error::success();
}

static Expected<std::unique_ptr<MemoryBuffer>> link(Module &module,
                                                    TargetMachine &machine) {
  std::string linker;
  std::unique_ptr<ToolOutputFile> object, library;
  if (Error error = findLinker().moveInto(linker))
    return error;
  if (Error error = createScratchFile(".o").moveInto(object))
    return error;
  if (Error error = createScratchFile(".so").moveInto(library))
    return error;
  if (Error error = writeObject(module, machine, *object))
    return error;

  // The ABI's functions and libm stay undefined: the process that loads the
  // artifact has them, so linking needs no development files.
  std::string problem;
  // Given a name, lld would make a temporary file of its own, which a "%" in
  // the path breaks and a signal can leave behind.
  bool isLld = sys::path::filename(linker).contains("lld");
  if (sys::ExecuteAndWait(
          linker,
          {linker, "-shared", "-z", "noexecstack", "-o",
           isLld ? "-" : library->getFilename(), object->getFilename()},
          std::nullopt, {std::nullopt, library->getFilename(), std::nullopt}, 0,
          0, &problem) != 0)
    return createStringError("the linker " + linker + " failed" +
                             (problem.empty() ? "" : ": " + problem));
  return errorOrToExpected(MemoryBuffer::getFile(library->getFilename()));
}

Expected<std::unique_ptr<MemoryBuffer>>
seqpar::buildSharedObject(Module &module, StringRef level, StringRef source) {
  Expected<std::unique_ptr<TargetMachine>> machine = createTargetMachine(level);
  if (!machine)
    return machine.takeError();
  module.setTargetTriple((*machine)->getTargetTriple());
  module.setDataLayout((*machine)->createDataLayout());
  addSection(module, SEQPAR_SOURCE_SECTION, "seqparSource", source);
  prepareFunctions(module);
  if (Error error = mlir::makeOptimizingTransformer(
          /*optLevel=*/3, /*sizeLevel=*/0, machine->get())(&module))
    return error;
  if (Error error = defineBFloat16Rounding(module))
    return error;
  return link(module, **machine);
}
