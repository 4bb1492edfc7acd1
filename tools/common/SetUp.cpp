//===- SetUp.cpp - What the tools of the compiler begin with --------------===//

#include "SetUp.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CommandLine.h"

#include <csignal>
#include <sys/resource.h>
#include <unistd.h>

/// The end of the main thread's stack, give or take a large frame.
static uintptr_t stackEnd;
static constexpr uintptr_t slack = 1 << 20;
static struct sigaction handlerOfLLVM;

static void handleFault(int number, siginfo_t *fault, void *) {
  if (reinterpret_cast<uintptr_t>(fault->si_addr) - (stackEnd - slack) >
      2 * slack) {
    // The instruction then faults again.
    sigaction(number, &handlerOfLLVM, nullptr);
    return;
  }
  constexpr llvm::StringLiteral message =
      "error: the module nests too deeply for the stack; see 'ulimit -s'\n";
  std::ignore = write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

/// Brackets in text are counted, but MLIR also recurses on bytecode, aliases
/// and affine expressions. LLVM has given signals a stack of their own.
static void reportStackOverflow() {
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  stackEnd =
      reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - limit.rlim_cur;
  struct sigaction action{};
  action.sa_sigaction = handleFault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &handlerOfLLVM);
}

void seqpar::setUpTool() {
  reportStackOverflow();
  std::signal(SIGXFSZ, SIG_IGN);
  llvm::cl::SetVersionPrinter([](llvm::raw_ostream &stream) {
    stream << "seqpar " SEQPAR_VERSION ", with MLIR " LLVM_VERSION_STRING "\n";
  });
}
