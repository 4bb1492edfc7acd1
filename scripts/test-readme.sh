#!/usr/bin/env bash
# Runs the README's two commands on the last commit, in a bare tree of Debian 12.
# With PyTorch, the tree takes about 10 GB.

source "$(dirname "$0")/common.sh"
source scripts/bare-tree.sh
tree=$PWD/build-bare/bookworm

make_bare_tree "$tree" bookworm
git archive --prefix=seqpar/ HEAD | as_root tar --extract --directory "$tree"
run_in_tree "$tree" /seqpar/scripts/demo.sh
run_in_tree "$tree" /seqpar/scripts/test.sh
