#!/usr/bin/env bash
# Tries the wheel of dist/ in a bare tree of a Debian release, which has only Python
# and pip: test-wheel.sh [RELEASE]. With PyTorch, the tree takes about 7 GB. The default
# has Python 3.13; bookworm has 3.11, which loads the wheel's other extension module.
# `manylinux` in place of a release has the libraries of RHEL 8, and needs micromamba.

source "$(dirname "$0")/common.sh"
source scripts/bare-tree.sh
release=${1:-trixie}
tree=$PWD/build-bare/$release-wheel

wheels=(dist/seqpar-*.whl)
if ((${#wheels[@]} != 1)) || [[ ! -e ${wheels[0]} ]]; then
  echo "error: dist/ must hold one wheel of seqpar; run scripts/wheel.sh" >&2
  exit 1
fi

if [[ ! -e $tree/ready ]]; then
  if [[ $release == manylinux ]]; then
    make_manylinux_tree "$tree"
  else
    make_bare_tree "$tree" "$release" --include=python3-venv
  fi
  as_root touch "$tree/ready"
fi
as_root rm -rf "$tree/check"
as_root cp -r test/wheel "$tree/check"
as_root cp "${wheels[0]}" "$tree/check"
run_in_tree "$tree" bash /check/check.sh
