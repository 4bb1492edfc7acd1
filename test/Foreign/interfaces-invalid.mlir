// RUN: seqpar-test-opt %s --split-input-file --verify-diagnostics --seqpar-parallelize
// RUN: seqpar-test-opt %s --split-input-file --verify-diagnostics --seqpar-check-collectives
// RUN: seqpar-test-opt %s --split-input-file --verify-diagnostics --seqpar-hoist-lengths
// RUN: seqpar-test-opt %s --split-input-file --verify-diagnostics --seqpar-pipeline

module attributes {seqpar.mesh = #seqpar.mesh<ulysses = ?>} {
  func.func @missing_dimension(%x: tensor<4x6xf32> {seqpar.sequence = 0}) {
    // expected-error @below {{must name a row-wise dimension}}
    %y = "guest.rowwise"(%x) {rows = [[[2], [0]]]} : (tensor<4x6xf32>) -> tensor<4x6xf32>
    return
  }
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<ulysses = ?>} {
  func.func @too_few_operands(%x: tensor<4x6xf32> {seqpar.sequence = 0}) {
    // expected-error @below {{must name a row-wise dimension}}
    %y = "guest.rowwise"(%x) {rows = [[[], [0]]]} : (tensor<4x6xf32>) -> tensor<4x6xf32>
    return
  }
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<ulysses = ?>} {
  func.func @result_without_rows(%x: tensor<4x6xf32> {seqpar.sequence = 0}) {
    // expected-error @below {{must name a row-wise dimension}}
    %y = "guest.rowwise"(%x) {rows = [[[0], [-1]]]} : (tensor<4x6xf32>) -> tensor<4x6xf32>
    return
  }
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<ulysses = ?>} {
  func.func @no_operand_with_rows(%x: tensor<4x6xf32> {seqpar.sequence = 0}) {
    // expected-error @below {{must name a row-wise dimension}}
    %y = "guest.rowwise"(%x) {rows = [[[-1], [0]]]} : (tensor<4x6xf32>) -> tensor<4x6xf32>
    return
  }
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<ulysses = ?>} {
  func.func @rows_of_two_sizes(%x: tensor<4x6xf32> {seqpar.sequence = 0}) {
    // expected-error @below {{must name a row-wise dimension}}
    %y = "guest.rowwise"(%x) {rows = [[[0], [1]]]} : (tensor<4x6xf32>) -> tensor<4x6xf32>
    return
  }
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<ulysses = ?>} {
  func.func @too_few_inputs(%x: tensor<4x6xf32> {seqpar.sequence = 0}) {
    // expected-error @below {{must map the 2 sizes of its operands to the 2 of its result}}
    %y = "guest.resize"(%x) {sizes = affine_map<(a) -> (a, a)>} : (tensor<4x6xf32>) -> tensor<4x6xf32>
    return
  }
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<ulysses = ?>} {
  func.func @too_few_sizes(%x: tensor<4x6xf32> {seqpar.sequence = 0}) {
    // expected-error @below {{must map the 2 sizes of its operands to the 2 of its result}}
    %y = "guest.resize"(%x) {sizes = affine_map<(a, b) -> (a)>} : (tensor<4x6xf32>) -> tensor<4x6xf32>
    return
  }
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<ulysses = ?>} {
  func.func @unknown_axis(%x: tensor<4x6xf32> {seqpar.sequence = 0}) {
    // expected-error @below {{names the axis "v"}}
    "guest.collective"(%x) {group = #seqpar.axes<v>} : (tensor<4x6xf32>) -> ()
    return
  }
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<ulysses = ?>} {
  func.func @no_group(%x: tensor<4x6xf32> {seqpar.sequence = 0}) {
    // expected-error @below {{must name its group}}
    "guest.collective"(%x) : (tensor<4x6xf32>) -> ()
    return
  }
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<ulysses = ?>} {
  func.func @missing_uneven_dimension(%x: tensor<4x6xf32> {seqpar.sequence = 0}) {
    // expected-error @below {{names the uneven dimension 2 of operand 0}}
    "guest.collective"(%x) {group = #seqpar.axes<ulysses>, uneven = [[2]]} : (tensor<4x6xf32>) -> ()
    return
  }
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<ulysses = ?>} {
  func.func @no_group_interface(%x: tensor<4x6xf32> {seqpar.sequence = 0}) {
    // expected-error @below {{must be given GroupOpInterface before CollectiveOpInterface}}
    "guest.ungrouped"(%x) : (tensor<4x6xf32>) -> ()
    return
  }
}
