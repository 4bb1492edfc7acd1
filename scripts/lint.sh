#!/usr/bin/env bash
# Runs the formatters in check mode, and the linters. Run scripts/test.sh first:
# clang-tidy needs its build.

source "$(dirname "$0")/common.sh"
install_packages clang-22 clang-format-22 clang-tidy-22 liblld-22-dev shellcheck
install_python_packages

find benchmarks examples include lib python runtime test tools wheel \
  \( -name '*.c' -o -name '*.cpp' -o -name '*.cu' -o -name '*.h' \) -print0 |
  xargs -0 clang-format-22 --dry-run --Werror
shellcheck --external-sources --source-path=SCRIPTDIR scripts/*.sh test/wheel/*.sh .ci/run
build/venv/bin/python scripts/check_layers.py runtime/core
build/venv/bin/ruff format --check --quiet
build/venv/bin/ruff check --quiet
build/venv/bin/mypy
# Only the wheel's build has these.
clang-tidy-22 --quiet wheel/*.cpp -- -std=c++17 -DSEQPAR_MAIN=toolMain \
  -isystem /usr/lib/llvm-22/include
build/venv/bin/python scripts/run_clang_tidy.py build "$(count_jobs)"
