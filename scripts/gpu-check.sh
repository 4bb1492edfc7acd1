#!/usr/bin/env bash
# Checks and times the CUDA back end on real GPUs, in under 12 minutes, and
# 6 more for the Hopper kernel.
#
#   gpu-check.sh --pack [BUILD [BUNDLE]]   after scripts/test.sh, on any machine
#   gpu-check.sh [BUNDLE]                  on a machine with GPUs
#
# The bundle, build/gpu-check by default, holds all that the second command needs
# but NVIDIA's libraries. It has a copy of this script.

set -uo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(dirname "$here")

pack() {
  local build=${1:-$root/build} ranks
  local bundle=${2:-$build/gpu-check} example=$root/examples/minimax-h3
  set -e
  cmake --install "$build" --component gpu-check --prefix "$bundle" >/dev/null
  for ranks in 1 2 4 8; do
    "$build/bin/seqpar-compile" "$example/forward.mlir" --device cuda \
      --mesh "ulysses=$ranks" -o "$bundle/h3-$ranks.so"
  done
  SEQPAR_TOOLS=$build/bin "${SEQPAR_PYTHON:-$root/build/venv/bin/python}" \
    "$root/benchmarks/row_kernels.py" --ulysses=1 --keep="$bundle/real" >/dev/null
  "$build/bin/seqpar-compile" "$bundle/real/h3.mlir" --device cuda -o "$bundle/real/h3.so"
  cp -r "$example/tiny" "$root"/test/cuda/check/*.py "${BASH_SOURCE[0]}" "$bundle"
  echo "Packed $bundle"
}

if [[ ${1:-} == --pack ]]; then
  pack "${@:2}"
  exit
fi

bundle=${1:-$root/build/gpu-check}
[[ $# == 0 && -x $here/cuda-conformance ]] && bundle=$here
if [[ ! -x $bundle/cuda-conformance ]]; then
  echo "error: '$bundle' is no bundle; make one with: gpu-check.sh --pack" >&2
  exit 1
fi
cd "$bundle" || exit 1

gpus=${SEQPAR_RANKS:-$(nvidia-smi --list-gpus 2>/dev/null | grep -c '^GPU')}
if [[ -n ${CUDA_VISIBLE_DEVICES+set} && -z ${SEQPAR_RANKS:-} ]]; then
  gpus=$(tr , '\n' <<<"$CUDA_VISIBLE_DEVICES" | grep -c .)
fi
if ((gpus == 0)); then
  echo "error: no GPU was found" >&2
  exit 1
fi
ranks=8
while ((ranks > gpus)); do ranks=$((ranks / 2)); done

# Many machines have NCCL and cuDNN only as the packages that PyTorch brings.
packaged=$(python3 -c '
import glob, nvidia
print(*(it for path in nvidia.__path__ for it in glob.glob(path + "/*/lib")), sep=":")
' 2>/dev/null)
export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${packaged:+$packaged:}${CUDA_HOME:-/usr/local/cuda}/lib64
export PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin

echo "=== libraries"
for library in $(ldd libSeqparRuntimeCuda.so | grep -oE '/\S+/lib(cud|cublas|nccl)\S+'); do
  realpath "$library"
done

summary=()
status=0

# stage NAME SECONDS COMMAND...
stage() {
  local outcome=passed start=$SECONDS
  echo "=== $1"
  timeout --kill-after=2 "$2" "${@:3}"
  case $? in
  0) ;;
  124 | 137) outcome=TIME-OUT ;;
  *) outcome=FAILED ;;
  esac
  [[ $outcome == passed || $1 == *optional* ]] || status=1
  summary+=("$(printf '%-8s %s (%d s)' "$outcome" "$1" $((SECONDS - start)))")
}

skip() { summary+=("skipped  $1: $2"); }

calls=(tiny/calls/rows18 tiny/calls/rows20 tiny/calls/rows19)
read -ra shape <<<"${SEQPAR_CHECK_SHAPE:-16384 16}"

# The limits add up to 695 seconds, and to 360 more for the Hopper kernel.
stage conformance 120 env SEQPAR_RANKS="$gpus" ./cuda-conformance --gtest_brief=1 \
  --gtest_filter="${SEQPAR_CHECK_FILTER:-*}-*Hopper*"
stage minimax-h3 30 env SEQPAR_RANKS=$ranks ./run-artifact "h3-$ranks.so" tiny "${calls[@]}"
if ((gpus == 1)); then
  stage "minimax-h3, two ranks on one GPU (optional: NCCL does not support it)" 30 \
    env SEQPAR_RANKS=2 SEQPAR_SHARE_GPU=1 ./run-artifact h3-2.so tiny "${calls[@]}"
fi

if command -v compute-sanitizer >/dev/null; then
  # The libraries make calls that fail by design, and the driver forks its ranks.
  sanitize=(env SEQPAR_RANKS=1 compute-sanitizer --error-exitcode=1 --target-processes=all
    --report-api-errors=no)
  kernels=${SEQPAR_CHECK_FILTER:-'Copy.*:Reduce.*:*/OwnKernels'}
  kernels="--gtest_filter=$kernels-*Past32Bits*:*Hopper*"
  stage memcheck 45 "${sanitize[@]}" --tool=memcheck ./cuda-conformance --gtest_brief=1 "$kernels"
  stage racecheck 60 "${sanitize[@]}" --tool=racecheck ./cuda-conformance --gtest_brief=1 "$kernels"
  stage "memcheck of minimax-h3" 30 "${sanitize[@]}" --tool=memcheck \
    ./run-artifact h3-1.so tiny "${calls[0]}"
else
  skip compute-sanitizer "it is not on the PATH"
fi

stage speed 30 ./time-attention "${shape[@]}" seqpar cudnn
real="minimax-h3 at its real width"
if python3 -c 'import sys, torch; sys.exit(not torch.cuda.is_available())' 2>/dev/null; then
  stage "speed of PyTorch" 30 python3 time_pytorch.py "${shape[@]}"
  if python3 -c 'from diffusers import MiniMaxH3Transformer3DModel' 2>/dev/null; then
    # The rows of one rank in eight, and of a whole video.
    stage "$real" 200 python3 -u time_h3.py real 4714 37710
  else
    skip "$real" "python3 has no diffusers with that model"
  fi
else
  skip "speed of PyTorch, and $real" "python3 has no PyTorch that sees a GPU"
fi

if python3 -c 'import sys, seqpar, torch; sys.exit(not torch.cuda.is_available())' 2>/dev/null; then
  stage seqpar.parallelize 120 python3 -m torch.distributed.run --nproc-per-node="$gpus" \
    --master-addr=127.0.0.1 check_parallelize.py cuda "${shape[@]}"
else
  skip seqpar.parallelize "python3 has no seqpar, or no PyTorch that sees a GPU"
fi

# Last, and in processes of its own, since it has never run: it may hang.
if nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -qx 9.0; then
  stage hopper 270 env SEQPAR_RANKS=1 ./cuda-conformance --gtest_brief=1 \
    --gtest_filter="${SEQPAR_CHECK_HOPPER_FILTER:-*Hopper*}"
  stage "speed of hopper" 30 ./time-attention "${shape[@]}" hopper cudnn
  if command -v compute-sanitizer >/dev/null; then
    stage "memcheck of hopper" 60 "${sanitize[@]}" --tool=memcheck ./cuda-conformance \
      --gtest_brief=1 --gtest_filter="${SEQPAR_CHECK_HOPPER_FILTER:-Small/Hopper*}"
  fi
else
  skip hopper "the GPU is not of sm_90"
fi

echo "=== summary"
printf '%s\n' "${summary[@]}"
exit $status
