#!/usr/bin/env bash
# Fuzzes the safetensors reader under AddressSanitizer and UBSan. Arguments go to
# libFuzzer, such as -max_total_time=600. Without any, it is a short seeded run.

source "$(dirname "$0")/common.sh"
install_packages ccache clang-22 libabsl-dev libclang-rt-22-dev nlohmann-json3-dev
folder=build-fuzz
flags=(-std=c++20 -O1 -g1 "-fsanitize=fuzzer,address,undefined" -fno-sanitize-recover=all)

rm -rf $folder/corpus $folder/*.o
mkdir -p $folder/corpus
for source in runtime/core/io/{Files,Json,Safetensors}.cpp runtime/core/base/Tensor.cpp \
  runtime/replay/Conversion.cpp test/runtime/SafetensorsFuzzer.cpp; do
  ccache clang++-22 "${flags[@]}" -Iruntime -Iruntime/include -c "$source" \
    -o "$folder/$(basename "$source" .cpp).o"
done
clang++-22 "${flags[@]}" $folder/*.o -labsl_throw_delegate -o $folder/safetensors-fuzzer

cp examples/minimax-h3/tiny/calls/rows19.* $folder/corpus
for dtype in BOOL I8 U16 I32 U64 F16 BF16 F32 F64 F8_E4M3 F8_E8M0; do
  printf '"%s"\n' $dtype
  for count in 0 1 2 4 8; do
    printf '00000000{"a":{"dtype":"%s","shape":[%d],"data_offsets":[0,8]}}\1\0\0\0\0\0\0\0' \
      $dtype $count >$folder/corpus/$dtype-$count
  done
done >$folder/words
printf '"%s"\n' __metadata__ 4294967296 9223372036854775807 18446744073709551615 >>$folder/words

(($#)) || set -- -seed=1 -runs=50000 -verbosity=0 -print_final_stats=1
$folder/safetensors-fuzzer -dict=$folder/words -artifact_prefix=$folder/ "$@" $folder/corpus
