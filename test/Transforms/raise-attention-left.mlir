// RUN: seqpar-opt %s --seqpar-raise-attention=max-head-size=8 --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=seqpar.attention

!t = tensor<5x5xf32>
!mask = tensor<5x5xi1>

func.func private @softmax(%s: !t) -> !t {
  %e = tensor.empty() : !t
  %w = linalg.softmax dimension(1) ins(%s : !t) outs(%e : !t) -> !t
  return %w : !t
}

func.func private @multiply(%a: !t, %b: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  %y = linalg.matmul ins(%a, %b : !t, !t) outs(%zeros : !t) -> !t
  return %y : !t
}

func.func private @sum_rows(%p: !t) -> !t {
  %zeros = arith.constant dense<0.0> : tensor<5xf32>
  %sum = linalg.reduce { arith.addf } ins(%p : !t) outs(%zeros : tensor<5xf32>) dimensions = [1]
  %e = tensor.empty() : !t
  %sums = linalg.broadcast ins(%sum : tensor<5xf32>) outs(%e : !t) dimensions = [1]
  return %sums : !t
}

//===--- Near misses ------------------------------------------------------===//

// CHECK-LABEL: @softmax_over_the_queries
func.func @softmax_over_the_queries(%q: !t, %k: !t, %v: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  // expected-remark @below {{more than a scale, masks, biases and a softmax over the keys}}
  %s = linalg.matmul ins(%q, %k : !t, !t) outs(%zeros : !t) -> !t
  %w = linalg.softmax dimension(0) ins(%s : !t) outs(%zeros : !t) -> !t
  %y = call @multiply(%w, %v) : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: @weights_are_transposed
func.func @weights_are_transposed(%q: !t, %k: !t, %v: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  // expected-remark @below {{more than a scale, masks, biases and a softmax over the keys}}
  %s = linalg.matmul ins(%q, %k : !t, !t) outs(%zeros : !t) -> !t
  %w = call @softmax(%s) : (!t) -> !t
  %t = linalg.transpose ins(%w : !t) outs(%zeros : !t) permutation = [1, 0]
  %y = call @multiply(%t, %v) : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: @activation_before_the_softmax
func.func @activation_before_the_softmax(%q: !t, %k: !t, %v: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  // expected-remark @below {{more than a scale, masks, biases and a softmax over the keys}}
  %s = linalg.matmul ins(%q, %k : !t, !t) outs(%zeros : !t) -> !t
  %a = math.tanh %s : !t
  %w = call @softmax(%a) : (!t) -> !t
  %y = call @multiply(%w, %v) : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: @activation_after_the_softmax
func.func @activation_after_the_softmax(%q: !t, %k: !t, %v: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  // expected-remark @below {{more than a scale, masks, biases and a softmax over the keys}}
  %s = linalg.matmul ins(%q, %k : !t, !t) outs(%zeros : !t) -> !t
  %w = call @softmax(%s) : (!t) -> !t
  %a = math.sqrt %w : !t
  %y = call @multiply(%a, %v) : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: @sum_of_other_powers
func.func @sum_of_other_powers(%q: !t, %k: !t, %v: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  // expected-remark @below {{more than a scale, masks, biases and a softmax over the keys}}
  %s = linalg.matmul ins(%q, %k : !t, !t) outs(%zeros : !t) -> !t
  %p = math.exp %s : !t
  %other = math.exp2 %s : !t
  %sums = call @sum_rows(%other) : (!t) -> !t
  %w = arith.divf %p, %sums : !t
  %y = call @multiply(%w, %v) : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: @one_is_added_to_the_sum
func.func @one_is_added_to_the_sum(%q: !t, %k: !t, %v: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  // expected-remark @below {{more than a scale, masks, biases and a softmax over the keys}}
  %s = linalg.matmul ins(%q, %k : !t, !t) outs(%zeros : !t) -> !t
  %ones = arith.constant dense<1.0> : !t
  %p = math.exp %s : !t
  %sums = call @sum_rows(%p) : (!t) -> !t
  %more = arith.addf %sums, %ones : !t
  %w = arith.divf %p, %more : !t
  %y = call @multiply(%w, %v) : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: @weights_are_multiplied
func.func @weights_are_multiplied(%q: !t, %k: !t, %v: !t, %gate: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  // expected-remark @below {{its queries do not share their values}}
  %s = linalg.matmul ins(%q, %k : !t, !t) outs(%zeros : !t) -> !t
  %w = call @softmax(%s) : (!t) -> !t
  %a = arith.mulf %w, %gate : !t
  %y = call @multiply(%a, %v) : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: @dropout
func.func @dropout(%q: !t, %k: !t, %v: !t, %m: !mask) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  // expected-remark @below {{some of its weights are zeroed after the softmax}}
  %s = linalg.matmul ins(%q, %k : !t, !t) outs(%zeros : !t) -> !t
  %w = call @softmax(%s) : (!t) -> !t
  %a = arith.select %m, %w, %zeros : !mask, !t
  %y = call @multiply(%a, %v) : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: @sum_leaves_out_keys
func.func @sum_leaves_out_keys(%q: !t, %k: !t, %v: !t, %m: !mask) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  // expected-remark @below {{leaves out keys that have a weight}}
  %s = linalg.matmul ins(%q, %k : !t, !t) outs(%zeros : !t) -> !t
  %p = math.exp %s : !t
  %some = arith.select %m, %p, %zeros : !mask, !t
  %sums = call @sum_rows(%some) : (!t) -> !t
  %w = arith.divf %p, %sums : !t
  %y = call @multiply(%w, %v) : (!t, !t) -> !t
  return %y : !t
}

//===--- Other uses -------------------------------------------------------===//

// CHECK-LABEL: @scores_are_returned
func.func @scores_are_returned(%q: !t, %k: !t, %v: !t) -> (!t, !t) {
  %zeros = arith.constant dense<0.0> : !t
  // expected-remark @below {{its scores have another use}}
  %s = linalg.matmul ins(%q, %k : !t, !t) outs(%zeros : !t) -> !t
  %w = call @softmax(%s) : (!t) -> !t
  %y = call @multiply(%w, %v) : (!t, !t) -> !t
  // expected-note @below {{they are used here}}
  return %y, %s : !t, !t
}

// CHECK-LABEL: @weights_are_returned
func.func @weights_are_returned(%q: !t, %k: !t, %v: !t) -> (!t, !t) {
  %zeros = arith.constant dense<0.0> : !t
  // expected-remark @below {{its scores have another use}}
  %s = linalg.matmul ins(%q, %k : !t, !t) outs(%zeros : !t) -> !t
  %w = call @softmax(%s) : (!t) -> !t
  %y = call @multiply(%w, %v) : (!t, !t) -> !t
  // expected-note @below {{they are used here}}
  return %y, %w : !t, !t
}

//===--- Masks that no bias can stand for ---------------------------------===//

// CHECK-LABEL: @mask_that_hides_nothing
func.func @mask_that_hides_nothing(%q: !t, %k: !t, %v: !t, %m: !mask) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  // expected-remark @below {{writes a number above -10000}}
  %s = linalg.matmul ins(%q, %k : !t, !t) outs(%zeros : !t) -> !t
  %fill1 = arith.constant dense<-5.0> : !t
  %s1 = arith.select %m, %s, %fill1 : !mask, !t
  %w = call @softmax(%s1) : (!t) -> !t
  %y = call @multiply(%w, %v) : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: @masks_compete
func.func @masks_compete(%q: !t, %k: !t, %v: !t, %m: !mask, %n: !mask) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  // expected-remark @below {{different numbers, which compete}}
  %s = linalg.matmul ins(%q, %k : !t, !t) outs(%zeros : !t) -> !t
  %fill1 = arith.constant dense<-1.0e4> : !t
  %s1 = arith.select %m, %s, %fill1 : !mask, !t
  %fill2 = arith.constant dense<-1.0e9> : !t
  %s2 = arith.select %n, %s1, %fill2 : !mask, !t
  %w = call @softmax(%s2) : (!t) -> !t
  %y = call @multiply(%w, %v) : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: @term_after_a_weak_mask
func.func @term_after_a_weak_mask(%q: !t, %k: !t, %v: !t, %m: !mask, %b: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  // expected-remark @below {{a term is added to the number that its mask writes}}
  %s = linalg.matmul ins(%q, %k : !t, !t) outs(%zeros : !t) -> !t
  %fill1 = arith.constant dense<-1.0e4> : !t
  %s1 = arith.select %m, %s, %fill1 : !mask, !t
  %s2 = arith.addf %s1, %b : !t
  %w = call @softmax(%s2) : (!t) -> !t
  %y = call @multiply(%w, %v) : (!t, !t) -> !t
  return %y : !t
}

//===--- Beyond the kernels -----------------------------------------------===//

!double = tensor<5x5xf64>

// CHECK-LABEL: @f64
func.func @f64(%x: !double) -> !double {
  %zeros = arith.constant dense<0.0> : !double
  // expected-remark @below {{it is not in f32, bf16 or f16}}
  %s = linalg.matmul ins(%x, %x : !double, !double) outs(%zeros : !double) -> !double
  %w = linalg.softmax dimension(1) ins(%s : !double) outs(%zeros : !double) -> !double
  %y = linalg.matmul ins(%w, %x : !double, !double) outs(%zeros : !double) -> !double
  return %y : !double
}

// CHECK-LABEL: @head_is_too_large
func.func @head_is_too_large(%q: tensor<5x9xf32>, %k: tensor<9x5xf32>, %v: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  // expected-remark @below {{its head size is not known to be at most 8}}
  %s = linalg.matmul ins(%q, %k : tensor<5x9xf32>, tensor<9x5xf32>) outs(%zeros : !t) -> !t
  %w = call @softmax(%s) : (!t) -> !t
  %y = call @multiply(%w, %v) : (!t, !t) -> !t
  return %y : !t
}

//===--- No attention, and so no remark -----------------------------------===//

// CHECK-LABEL: @classifier
func.func @classifier(%q: !t, %k: !t, %v: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  %s = linalg.matmul ins(%q, %k : !t, !t) outs(%zeros : !t) -> !t
  %y = call @softmax(%s) : (!t) -> !t
  return %y : !t
}

// CHECK-LABEL: @sinusoidal_embedding_between_layers
func.func @sinusoidal_embedding_between_layers(%q: !t, %k: !t, %v: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  %steps = linalg.matmul ins(%q, %k : !t, !t) outs(%zeros : !t) -> !t
  %frequencies = math.exp %k : !t
  %angles = arith.mulf %steps, %frequencies : !t
  %sines = math.sin %angles : !t
  %cosines = math.cos %angles : !t
  %hidden = linalg.matmul ins(%sines, %cosines : !t, !t) outs(%zeros : !t) -> !t
  %y = call @multiply(%hidden, %v) : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: @silu_between_two_layers
func.func @silu_between_two_layers(%q: !t, %k: !t, %v: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  %s = linalg.matmul ins(%q, %k : !t, !t) outs(%zeros : !t) -> !t
  %ones = arith.constant dense<1.0> : !t
  %n = arith.negf %s : !t
  %p = math.exp %n : !t
  %d = arith.addf %p, %ones : !t
  %a = arith.divf %s, %d : !t
  %y = call @multiply(%a, %v) : (!t, !t) -> !t
  return %y : !t
}
