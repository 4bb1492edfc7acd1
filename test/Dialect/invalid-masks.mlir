// RUN: seqpar-opt %s --split-input-file --verify-diagnostics

func.func @f(%q: tensor<1x3x2x8xf32>, %k: tensor<1x5x2x8xf32>, %m: tensor<1x2x3x4xf32>) {
  // expected-error @below {{has 5 keys, but its bias is for 4}}
  %o = seqpar.attention bshd %q, %k, %k bias(%m : tensor<1x2x3x4xf32>)
      : tensor<1x3x2x8xf32>, tensor<1x5x2x8xf32>, tensor<1x5x2x8xf32> -> tensor<1x3x2x8xf32>
  return
}

// -----

func.func @f(%q: tensor<1x3x2x8xf32>, %k: tensor<1x5x2x8xf32>, %m: tensor<1x3x1x5xi1>) {
  // expected-error @below {{has 2 heads, but its bias is for 3}}
  %o = seqpar.attention bshd %q, %k, %k bias(%m : tensor<1x3x1x5xi1>)
      : tensor<1x3x2x8xf32>, tensor<1x5x2x8xf32>, tensor<1x5x2x8xf32> -> tensor<1x3x2x8xf32>
  return
}

// -----

func.func @f(%q: tensor<1x3x2x8xf32>, %k: tensor<1x5x2x8xf32>, %m: tensor<3x5xi1>) {
  // expected-error @below {{'bias' must be a 4D tensor}}
  %o = seqpar.attention bshd %q, %k, %k bias(%m : tensor<3x5xi1>)
      : tensor<1x3x2x8xf32>, tensor<1x5x2x8xf32>, tensor<1x5x2x8xf32> -> tensor<1x3x2x8xf32>
  return
}

// -----

func.func @f(%q: tensor<1x3x2x8xf32>, %k: tensor<1x5x2x8xf32>, %m: tensor<1x1x1x5xf64>) {
  // expected-error @below {{needs a 4D bias of i1, f32, bf16 or f16}}
  %o = seqpar.attention bshd %q, %k, %k bias(%m : tensor<1x1x1x5xf64>)
      : tensor<1x3x2x8xf32>, tensor<1x5x2x8xf32>, tensor<1x5x2x8xf32> -> tensor<1x3x2x8xf32>
  return
}

// -----

func.func @f(%q: tensor<1x3x2x8xf32>, %k: tensor<1x5x2x8xf32>, %m: tensor<1x5xf32>) {
  // expected-error @below {{needs a 2D key mask of i1}}
  %o = seqpar.attention bshd %q, %k, %k key_mask(%m : tensor<1x5xf32>)
      : tensor<1x3x2x8xf32>, tensor<1x5x2x8xf32>, tensor<1x5x2x8xf32> -> tensor<1x3x2x8xf32>
  return
}

// -----

func.func @f(%q: tensor<1x3x2x8xf32>, %k: tensor<1x5x2x8xf32>, %m: tensor<1x1x1x1xi1>) {
  // expected-error @below {{the block size 96, which is not a positive multiple of 64}}
  %o = seqpar.attention bshd %q, %k, %k block_mask(%m : tensor<1x1x1x1xi1>, 96)
      : tensor<1x3x2x8xf32>, tensor<1x5x2x8xf32>, tensor<1x5x2x8xf32> -> tensor<1x3x2x8xf32>
  return
}

// -----

func.func @f(%q: tensor<1x3x2x8xf32>, %k: tensor<1x5x2x8xf32>, %m: tensor<1x1x1x2xi1>) {
  // expected-error @below {{has 1 key blocks, but its block mask is for 2}}
  %o = seqpar.attention bshd %q, %k, %k block_mask(%m : tensor<1x1x1x2xi1>, 64)
      : tensor<1x3x2x8xf32>, tensor<1x5x2x8xf32>, tensor<1x5x2x8xf32> -> tensor<1x3x2x8xf32>
  return
}

// -----

func.func @f(%q: tensor<1x3x2x8xf32>, %k: tensor<1x5x2x8xf32>, %m: i1) {
  // expected-error @below {{attribute 'before' failed to satisfy}}
  %o = seqpar.attention bshd %q, %k, %k window(-1, 0)
      : tensor<1x3x2x8xf32>, tensor<1x5x2x8xf32>, tensor<1x5x2x8xf32> -> tensor<1x3x2x8xf32>
  return
}

// -----

func.func @f(%q: tensor<1x3x2x8xf32>, %k: tensor<1x5x2x8xf32>, %m: i1) {
  // expected-error @below {{`window` clause can appear at most once}}
  %o = seqpar.attention bshd %q, %k, %k window(1, 0) window(2, 0)
      : tensor<1x3x2x8xf32>, tensor<1x5x2x8xf32>, tensor<1x5x2x8xf32> -> tensor<1x3x2x8xf32>
  return
}

// -----

func.func @f(%q: tensor<1x3x2x8xf32>, %k: tensor<1x5x2x8xf32>, %m: i1) {
  // expected-error @below {{has no ring to balance}}
  %o = seqpar.attention bshd %q, %k, %k balanced
      : tensor<1x3x2x8xf32>, tensor<1x5x2x8xf32>, tensor<1x5x2x8xf32> -> tensor<1x3x2x8xf32>
  return
}
