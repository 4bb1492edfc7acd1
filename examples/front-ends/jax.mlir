#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d3, d2)>
#map2 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map3 = affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d2, d1, d3, d5)>
#map4 = affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d4, d1, d5)>
#map5 = affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d1, d2, d3, d4)>
#map6 = affine_map<(d0, d1, d2, d3, d4) -> ()>
#map7 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3, d4)>
#map8 = affine_map<(d0, d1, d2, d3) -> ()>
#map9 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map10 = affine_map<(d0, d1) -> ()>
#map11 = affine_map<(d0, d1) -> (d0, d1)>
#map12 = affine_map<(d0, d1, d2, d3) -> (d2, d3)>
#map13 = affine_map<(d0, d1, d2, d3) -> (0, 0, d2, d3)>
#map14 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3)>
#map15 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3, 0)>
#map16 = affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d5, d1, d2)>
#map17 = affine_map<(d0, d1, d2, d3, d4, d5) -> (d3, d0, d1, d4, d5)>
#map18 = affine_map<(d0, d1, d2, d3, d4) -> (d1, d3, d4, d0, d2)>
#map19 = affine_map<(d0, d1, d2, d3, d4) -> (d3, d0, d1, d2, d4)>
#map20 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map21 = affine_map<(d0, d1, d2) -> ()>
#map22 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map23 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map24 = affine_map<() -> ()>
#map25 = affine_map<(d0, d1, d2, d3, d4) -> (d1, d2, d3, d4)>
#map26 = affine_map<(d0, d1, d2, d3, d4) -> (d1, d2, d3, d0, d4)>
module @jit_decode attributes {jax.uses_shape_polymorphism = false, mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<2x19x16xf32>, %arg1: tensor<2x16x32xf32>, %arg2: tensor<2x16x16xf32>) -> (tensor<2x19x16xf32> {jax.result_info = "result"}) {
    %cst = arith.constant 0xFF800000 : f32
    %cst_0 = arith.constant 0.000000e+00 : f32
    %cst_1 = arith.constant dense<1.000000e+00> : tensor<f32>
    %cst_2 = arith.constant dense<0.797884583> : tensor<f32>
    %cst_3 = arith.constant dense<4.471500e-02> : tensor<f32>
    %cst_4 = arith.constant dense<0xFF800000> : tensor<f32>
    %cst_5 = arith.constant dense<-2.38197633E+38> : tensor<f32>
    %cst_6 = arith.constant dense<true> : tensor<i1>
    %cst_7 = arith.constant dense<5.000000e-01> : tensor<f32>
    %0 = call @standardize(%arg0) : (tensor<2x19x16xf32>) -> tensor<2x19x16xf32>
    %extracted_slice = tensor.extract_slice %arg1[0, 0, 0] [1, 16, 32] [1, 1, 1] : tensor<2x16x32xf32> to tensor<1x16x32xf32>
    %collapsed = tensor.collapse_shape %extracted_slice [[0, 1], [2]] : tensor<1x16x32xf32> into tensor<16x32xf32>
    %1 = tensor.empty() : tensor<2x19x32xf32>
    %2 = linalg.fill ins(%cst_0 : f32) outs(%1 : tensor<2x19x32xf32>) -> tensor<2x19x32xf32>
    %3 = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%0, %collapsed : tensor<2x19x16xf32>, tensor<16x32xf32>) outs(%2 : tensor<2x19x32xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      %171 = arith.addf %out, %170 : f32
      linalg.yield %171 : f32
    } -> tensor<2x19x32xf32>
    %expanded = tensor.expand_shape %3 [[0], [1], [2, 3]] output_shape [2, 19, 8, 4] : tensor<2x19x32xf32> into tensor<2x19x8x4xf32>
    %extracted_slice_8 = tensor.extract_slice %expanded[0, 0, 0, 0] [2, 19, 4, 4] [1, 1, 1, 1] : tensor<2x19x8x4xf32> to tensor<2x19x4x4xf32>
    %extracted_slice_9 = tensor.extract_slice %expanded[0, 0, 4, 0] [2, 19, 2, 4] [1, 1, 1, 1] : tensor<2x19x8x4xf32> to tensor<2x19x2x4xf32>
    %extracted_slice_10 = tensor.extract_slice %expanded[0, 0, 6, 0] [2, 19, 2, 4] [1, 1, 1, 1] : tensor<2x19x8x4xf32> to tensor<2x19x2x4xf32>
    %expanded_11 = tensor.expand_shape %extracted_slice_8 [[0], [1], [2, 3], [4]] output_shape [2, 19, 2, 2, 4] : tensor<2x19x4x4xf32> into tensor<2x19x2x2x4xf32>
    %4 = tensor.empty() : tensor<2x2x19x2x19xf32>
    %5 = linalg.fill ins(%cst_0 : f32) outs(%4 : tensor<2x2x19x2x19xf32>) -> tensor<2x2x19x2x19xf32>
    %6 = linalg.generic {indexing_maps = [#map3, #map4, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%expanded_11, %extracted_slice_9 : tensor<2x19x2x2x4xf32>, tensor<2x19x2x4xf32>) outs(%5 : tensor<2x2x19x2x19xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      %171 = arith.addf %out, %170 : f32
      linalg.yield %171 : f32
    } -> tensor<2x2x19x2x19xf32>
    %7 = tensor.empty() : tensor<2x2x19x2x19xf32>
    %8 = linalg.generic {indexing_maps = [#map6, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%cst_7 : tensor<f32>) outs(%7 : tensor<2x2x19x2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x19x2x19xf32>
    %9 = tensor.empty() : tensor<2x2x19x2x19xf32>
    %10 = linalg.generic {indexing_maps = [#map7, #map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%6, %8 : tensor<2x2x19x2x19xf32>, tensor<2x2x19x2x19xf32>) outs(%9 : tensor<2x2x19x2x19xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x2x19x2x19xf32>
    %11 = tensor.empty() : tensor<2x2x19x19xi1>
    %12 = linalg.generic {indexing_maps = [#map8, #map9], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_6 : tensor<i1>) outs(%11 : tensor<2x2x19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<2x2x19x19xi1>
    %13 = tensor.empty() : tensor<19x19xi1>
    %14 = linalg.generic {indexing_maps = [#map10, #map11], iterator_types = ["parallel", "parallel"]} ins(%cst_6 : tensor<i1>) outs(%13 : tensor<19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<19x19xi1>
    %15 = call @tril(%14) : (tensor<19x19xi1>) -> tensor<19x19xi1>
    %16 = tensor.empty() : tensor<1x1x19x19xi1>
    %17 = linalg.generic {indexing_maps = [#map12, #map9], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%15 : tensor<19x19xi1>) outs(%16 : tensor<1x1x19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<1x1x19x19xi1>
    %18 = tensor.empty() : tensor<2x2x19x19xi1>
    %19 = linalg.generic {indexing_maps = [#map13, #map9], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%17 : tensor<1x1x19x19xi1>) outs(%18 : tensor<2x2x19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<2x2x19x19xi1>
    %20 = tensor.empty() : tensor<2x2x19x19xi1>
    %21 = linalg.generic {indexing_maps = [#map9, #map9, #map9], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%12, %19 : tensor<2x2x19x19xi1>, tensor<2x2x19x19xi1>) outs(%20 : tensor<2x2x19x19xi1>) {
    ^bb0(%in: i1, %in_25: i1, %out: i1):
      %170 = arith.andi %in, %in_25 : i1
      linalg.yield %170 : i1
    } -> tensor<2x2x19x19xi1>
    %22 = call @_where(%21, %10, %cst_5) : (tensor<2x2x19x19xi1>, tensor<2x2x19x2x19xf32>, tensor<f32>) -> tensor<2x2x2x19x19xf32>
    %23 = tensor.empty() : tensor<2x2x2x19xf32>
    %24 = linalg.fill ins(%cst : f32) outs(%23 : tensor<2x2x2x19xf32>) -> tensor<2x2x2x19xf32>
    %25 = linalg.generic {indexing_maps = [#map7, #map14], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%22 : tensor<2x2x2x19x19xf32>) outs(%24 : tensor<2x2x2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      %170 = arith.maximumf %out, %in : f32
      linalg.yield %170 : f32
    } -> tensor<2x2x2x19xf32>
    %26 = tensor.empty() : tensor<2x2x2x19xf32>
    %27 = linalg.generic {indexing_maps = [#map8, #map9], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_4 : tensor<f32>) outs(%26 : tensor<2x2x2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19xf32>
    %28 = tensor.empty() : tensor<2x2x2x19xf32>
    %29 = linalg.generic {indexing_maps = [#map9, #map9, #map9], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%27, %25 : tensor<2x2x2x19xf32>, tensor<2x2x2x19xf32>) outs(%28 : tensor<2x2x2x19xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.maximumf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x2x2x19xf32>
    %30 = tensor.empty() : tensor<2x2x2x19x1xf32>
    %31 = linalg.generic {indexing_maps = [#map14, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%29 : tensor<2x2x2x19xf32>) outs(%30 : tensor<2x2x2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x1xf32>
    %32 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %33 = linalg.generic {indexing_maps = [#map15, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%31 : tensor<2x2x2x19x1xf32>) outs(%32 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x19xf32>
    %34 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %35 = linalg.generic {indexing_maps = [#map7, #map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%22, %33 : tensor<2x2x2x19x19xf32>, tensor<2x2x2x19x19xf32>) outs(%34 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.subf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x2x2x19x19xf32>
    %36 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %37 = linalg.generic {indexing_maps = [#map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%35 : tensor<2x2x2x19x19xf32>) outs(%36 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      %170 = math.exp %in : f32
      linalg.yield %170 : f32
    } -> tensor<2x2x2x19x19xf32>
    %38 = tensor.empty() : tensor<2x2x2x19xf32>
    %39 = linalg.fill ins(%cst_0 : f32) outs(%38 : tensor<2x2x2x19xf32>) -> tensor<2x2x2x19xf32>
    %40 = linalg.generic {indexing_maps = [#map7, #map14], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%37 : tensor<2x2x2x19x19xf32>) outs(%39 : tensor<2x2x2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      %170 = arith.addf %out, %in : f32
      linalg.yield %170 : f32
    } -> tensor<2x2x2x19xf32>
    %41 = tensor.empty() : tensor<2x2x2x19x1xf32>
    %42 = linalg.generic {indexing_maps = [#map14, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%40 : tensor<2x2x2x19xf32>) outs(%41 : tensor<2x2x2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x1xf32>
    %43 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %44 = linalg.generic {indexing_maps = [#map15, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%42 : tensor<2x2x2x19x1xf32>) outs(%43 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x19xf32>
    %45 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %46 = linalg.generic {indexing_maps = [#map7, #map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%37, %44 : tensor<2x2x2x19x19xf32>, tensor<2x2x2x19x19xf32>) outs(%45 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.divf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x2x2x19x19xf32>
    %47 = tensor.empty() : tensor<2x2x4x2x19xf32>
    %48 = linalg.fill ins(%cst_0 : f32) outs(%47 : tensor<2x2x4x2x19xf32>) -> tensor<2x2x4x2x19xf32>
    %49 = linalg.generic {indexing_maps = [#map16, #map17, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%extracted_slice_10, %46 : tensor<2x19x2x4xf32>, tensor<2x2x2x19x19xf32>) outs(%48 : tensor<2x2x4x2x19xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      %171 = arith.addf %out, %170 : f32
      linalg.yield %171 : f32
    } -> tensor<2x2x4x2x19xf32>
    %50 = tensor.empty() : tensor<2x2x19x2x4xf32>
    %51 = linalg.generic {indexing_maps = [#map18, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%49 : tensor<2x2x4x2x19xf32>) outs(%50 : tensor<2x2x19x2x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x19x2x4xf32>
    %52 = tensor.empty() : tensor<2x19x2x2x4xf32>
    %53 = linalg.generic {indexing_maps = [#map19, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%51 : tensor<2x2x19x2x4xf32>) outs(%52 : tensor<2x19x2x2x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x2x2x4xf32>
    %collapsed_12 = tensor.collapse_shape %53 [[0], [1], [2, 3, 4]] : tensor<2x19x2x2x4xf32> into tensor<2x19x16xf32>
    %extracted_slice_13 = tensor.extract_slice %arg2[0, 0, 0] [1, 16, 16] [1, 1, 1] : tensor<2x16x16xf32> to tensor<1x16x16xf32>
    %collapsed_14 = tensor.collapse_shape %extracted_slice_13 [[0, 1], [2]] : tensor<1x16x16xf32> into tensor<16x16xf32>
    %54 = tensor.empty() : tensor<2x19x16xf32>
    %55 = linalg.fill ins(%cst_0 : f32) outs(%54 : tensor<2x19x16xf32>) -> tensor<2x19x16xf32>
    %56 = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%collapsed_12, %collapsed_14 : tensor<2x19x16xf32>, tensor<16x16xf32>) outs(%55 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      %171 = arith.addf %out, %170 : f32
      linalg.yield %171 : f32
    } -> tensor<2x19x16xf32>
    %57 = tensor.empty() : tensor<2x19x16xf32>
    %58 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%56, %56 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%57 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %59 = tensor.empty() : tensor<2x19x16xf32>
    %60 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%58, %56 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%59 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %61 = tensor.empty() : tensor<2x19x16xf32>
    %62 = linalg.generic {indexing_maps = [#map21, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_3 : tensor<f32>) outs(%61 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %63 = tensor.empty() : tensor<2x19x16xf32>
    %64 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%62, %60 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%63 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %65 = tensor.empty() : tensor<2x19x16xf32>
    %66 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%56, %64 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%65 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.addf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %67 = tensor.empty() : tensor<2x19x16xf32>
    %68 = linalg.generic {indexing_maps = [#map21, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_2 : tensor<f32>) outs(%67 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %69 = tensor.empty() : tensor<2x19x16xf32>
    %70 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%68, %66 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%69 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %71 = tensor.empty() : tensor<2x19x16xf32>
    %72 = linalg.generic {indexing_maps = [#map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%70 : tensor<2x19x16xf32>) outs(%71 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %170 = math.tanh %in : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %73 = tensor.empty() : tensor<2x19x16xf32>
    %74 = linalg.generic {indexing_maps = [#map21, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_1 : tensor<f32>) outs(%73 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %75 = tensor.empty() : tensor<2x19x16xf32>
    %76 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%74, %72 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%75 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.addf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %77 = tensor.empty() : tensor<2x19x16xf32>
    %78 = linalg.generic {indexing_maps = [#map21, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_7 : tensor<f32>) outs(%77 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %79 = tensor.empty() : tensor<2x19x16xf32>
    %80 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%78, %76 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%79 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %81 = tensor.empty() : tensor<2x19x16xf32>
    %82 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%56, %80 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%81 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %83 = tensor.empty() : tensor<2x19x16xf32>
    %84 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %82 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%83 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.addf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %85 = call @standardize(%84) : (tensor<2x19x16xf32>) -> tensor<2x19x16xf32>
    %extracted_slice_15 = tensor.extract_slice %arg1[1, 0, 0] [1, 16, 32] [1, 1, 1] : tensor<2x16x32xf32> to tensor<1x16x32xf32>
    %collapsed_16 = tensor.collapse_shape %extracted_slice_15 [[0, 1], [2]] : tensor<1x16x32xf32> into tensor<16x32xf32>
    %86 = tensor.empty() : tensor<2x19x32xf32>
    %87 = linalg.fill ins(%cst_0 : f32) outs(%86 : tensor<2x19x32xf32>) -> tensor<2x19x32xf32>
    %88 = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%85, %collapsed_16 : tensor<2x19x16xf32>, tensor<16x32xf32>) outs(%87 : tensor<2x19x32xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      %171 = arith.addf %out, %170 : f32
      linalg.yield %171 : f32
    } -> tensor<2x19x32xf32>
    %expanded_17 = tensor.expand_shape %88 [[0], [1], [2, 3]] output_shape [2, 19, 8, 4] : tensor<2x19x32xf32> into tensor<2x19x8x4xf32>
    %extracted_slice_18 = tensor.extract_slice %expanded_17[0, 0, 0, 0] [2, 19, 4, 4] [1, 1, 1, 1] : tensor<2x19x8x4xf32> to tensor<2x19x4x4xf32>
    %extracted_slice_19 = tensor.extract_slice %expanded_17[0, 0, 4, 0] [2, 19, 2, 4] [1, 1, 1, 1] : tensor<2x19x8x4xf32> to tensor<2x19x2x4xf32>
    %extracted_slice_20 = tensor.extract_slice %expanded_17[0, 0, 6, 0] [2, 19, 2, 4] [1, 1, 1, 1] : tensor<2x19x8x4xf32> to tensor<2x19x2x4xf32>
    %expanded_21 = tensor.expand_shape %extracted_slice_18 [[0], [1], [2, 3], [4]] output_shape [2, 19, 2, 2, 4] : tensor<2x19x4x4xf32> into tensor<2x19x2x2x4xf32>
    %89 = tensor.empty() : tensor<2x2x19x2x19xf32>
    %90 = linalg.fill ins(%cst_0 : f32) outs(%89 : tensor<2x2x19x2x19xf32>) -> tensor<2x2x19x2x19xf32>
    %91 = linalg.generic {indexing_maps = [#map3, #map4, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%expanded_21, %extracted_slice_19 : tensor<2x19x2x2x4xf32>, tensor<2x19x2x4xf32>) outs(%90 : tensor<2x2x19x2x19xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      %171 = arith.addf %out, %170 : f32
      linalg.yield %171 : f32
    } -> tensor<2x2x19x2x19xf32>
    %92 = tensor.empty() : tensor<2x2x19x2x19xf32>
    %93 = linalg.generic {indexing_maps = [#map6, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%cst_7 : tensor<f32>) outs(%92 : tensor<2x2x19x2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x19x2x19xf32>
    %94 = tensor.empty() : tensor<2x2x19x2x19xf32>
    %95 = linalg.generic {indexing_maps = [#map7, #map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%91, %93 : tensor<2x2x19x2x19xf32>, tensor<2x2x19x2x19xf32>) outs(%94 : tensor<2x2x19x2x19xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x2x19x2x19xf32>
    %96 = tensor.empty() : tensor<2x2x19x19xi1>
    %97 = linalg.generic {indexing_maps = [#map8, #map9], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_6 : tensor<i1>) outs(%96 : tensor<2x2x19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<2x2x19x19xi1>
    %98 = tensor.empty() : tensor<19x19xi1>
    %99 = linalg.generic {indexing_maps = [#map10, #map11], iterator_types = ["parallel", "parallel"]} ins(%cst_6 : tensor<i1>) outs(%98 : tensor<19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<19x19xi1>
    %100 = call @tril(%99) : (tensor<19x19xi1>) -> tensor<19x19xi1>
    %101 = tensor.empty() : tensor<1x1x19x19xi1>
    %102 = linalg.generic {indexing_maps = [#map12, #map9], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%100 : tensor<19x19xi1>) outs(%101 : tensor<1x1x19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<1x1x19x19xi1>
    %103 = tensor.empty() : tensor<2x2x19x19xi1>
    %104 = linalg.generic {indexing_maps = [#map13, #map9], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%102 : tensor<1x1x19x19xi1>) outs(%103 : tensor<2x2x19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<2x2x19x19xi1>
    %105 = tensor.empty() : tensor<2x2x19x19xi1>
    %106 = linalg.generic {indexing_maps = [#map9, #map9, #map9], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%97, %104 : tensor<2x2x19x19xi1>, tensor<2x2x19x19xi1>) outs(%105 : tensor<2x2x19x19xi1>) {
    ^bb0(%in: i1, %in_25: i1, %out: i1):
      %170 = arith.andi %in, %in_25 : i1
      linalg.yield %170 : i1
    } -> tensor<2x2x19x19xi1>
    %107 = call @_where(%106, %95, %cst_5) : (tensor<2x2x19x19xi1>, tensor<2x2x19x2x19xf32>, tensor<f32>) -> tensor<2x2x2x19x19xf32>
    %108 = tensor.empty() : tensor<2x2x2x19xf32>
    %109 = linalg.fill ins(%cst : f32) outs(%108 : tensor<2x2x2x19xf32>) -> tensor<2x2x2x19xf32>
    %110 = linalg.generic {indexing_maps = [#map7, #map14], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%107 : tensor<2x2x2x19x19xf32>) outs(%109 : tensor<2x2x2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      %170 = arith.maximumf %out, %in : f32
      linalg.yield %170 : f32
    } -> tensor<2x2x2x19xf32>
    %111 = tensor.empty() : tensor<2x2x2x19xf32>
    %112 = linalg.generic {indexing_maps = [#map8, #map9], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_4 : tensor<f32>) outs(%111 : tensor<2x2x2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19xf32>
    %113 = tensor.empty() : tensor<2x2x2x19xf32>
    %114 = linalg.generic {indexing_maps = [#map9, #map9, #map9], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%112, %110 : tensor<2x2x2x19xf32>, tensor<2x2x2x19xf32>) outs(%113 : tensor<2x2x2x19xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.maximumf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x2x2x19xf32>
    %115 = tensor.empty() : tensor<2x2x2x19x1xf32>
    %116 = linalg.generic {indexing_maps = [#map14, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%114 : tensor<2x2x2x19xf32>) outs(%115 : tensor<2x2x2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x1xf32>
    %117 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %118 = linalg.generic {indexing_maps = [#map15, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%116 : tensor<2x2x2x19x1xf32>) outs(%117 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x19xf32>
    %119 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %120 = linalg.generic {indexing_maps = [#map7, #map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%107, %118 : tensor<2x2x2x19x19xf32>, tensor<2x2x2x19x19xf32>) outs(%119 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.subf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x2x2x19x19xf32>
    %121 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %122 = linalg.generic {indexing_maps = [#map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%120 : tensor<2x2x2x19x19xf32>) outs(%121 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      %170 = math.exp %in : f32
      linalg.yield %170 : f32
    } -> tensor<2x2x2x19x19xf32>
    %123 = tensor.empty() : tensor<2x2x2x19xf32>
    %124 = linalg.fill ins(%cst_0 : f32) outs(%123 : tensor<2x2x2x19xf32>) -> tensor<2x2x2x19xf32>
    %125 = linalg.generic {indexing_maps = [#map7, #map14], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%122 : tensor<2x2x2x19x19xf32>) outs(%124 : tensor<2x2x2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      %170 = arith.addf %out, %in : f32
      linalg.yield %170 : f32
    } -> tensor<2x2x2x19xf32>
    %126 = tensor.empty() : tensor<2x2x2x19x1xf32>
    %127 = linalg.generic {indexing_maps = [#map14, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%125 : tensor<2x2x2x19xf32>) outs(%126 : tensor<2x2x2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x1xf32>
    %128 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %129 = linalg.generic {indexing_maps = [#map15, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%127 : tensor<2x2x2x19x1xf32>) outs(%128 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x19xf32>
    %130 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %131 = linalg.generic {indexing_maps = [#map7, #map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%122, %129 : tensor<2x2x2x19x19xf32>, tensor<2x2x2x19x19xf32>) outs(%130 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.divf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x2x2x19x19xf32>
    %132 = tensor.empty() : tensor<2x2x4x2x19xf32>
    %133 = linalg.fill ins(%cst_0 : f32) outs(%132 : tensor<2x2x4x2x19xf32>) -> tensor<2x2x4x2x19xf32>
    %134 = linalg.generic {indexing_maps = [#map16, #map17, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%extracted_slice_20, %131 : tensor<2x19x2x4xf32>, tensor<2x2x2x19x19xf32>) outs(%133 : tensor<2x2x4x2x19xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      %171 = arith.addf %out, %170 : f32
      linalg.yield %171 : f32
    } -> tensor<2x2x4x2x19xf32>
    %135 = tensor.empty() : tensor<2x2x19x2x4xf32>
    %136 = linalg.generic {indexing_maps = [#map18, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%134 : tensor<2x2x4x2x19xf32>) outs(%135 : tensor<2x2x19x2x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x19x2x4xf32>
    %137 = tensor.empty() : tensor<2x19x2x2x4xf32>
    %138 = linalg.generic {indexing_maps = [#map19, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%136 : tensor<2x2x19x2x4xf32>) outs(%137 : tensor<2x19x2x2x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x2x2x4xf32>
    %collapsed_22 = tensor.collapse_shape %138 [[0], [1], [2, 3, 4]] : tensor<2x19x2x2x4xf32> into tensor<2x19x16xf32>
    %extracted_slice_23 = tensor.extract_slice %arg2[1, 0, 0] [1, 16, 16] [1, 1, 1] : tensor<2x16x16xf32> to tensor<1x16x16xf32>
    %collapsed_24 = tensor.collapse_shape %extracted_slice_23 [[0, 1], [2]] : tensor<1x16x16xf32> into tensor<16x16xf32>
    %139 = tensor.empty() : tensor<2x19x16xf32>
    %140 = linalg.fill ins(%cst_0 : f32) outs(%139 : tensor<2x19x16xf32>) -> tensor<2x19x16xf32>
    %141 = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%collapsed_22, %collapsed_24 : tensor<2x19x16xf32>, tensor<16x16xf32>) outs(%140 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      %171 = arith.addf %out, %170 : f32
      linalg.yield %171 : f32
    } -> tensor<2x19x16xf32>
    %142 = tensor.empty() : tensor<2x19x16xf32>
    %143 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%141, %141 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%142 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %144 = tensor.empty() : tensor<2x19x16xf32>
    %145 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%143, %141 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%144 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %146 = tensor.empty() : tensor<2x19x16xf32>
    %147 = linalg.generic {indexing_maps = [#map21, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_3 : tensor<f32>) outs(%146 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %148 = tensor.empty() : tensor<2x19x16xf32>
    %149 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%147, %145 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%148 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %150 = tensor.empty() : tensor<2x19x16xf32>
    %151 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%141, %149 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%150 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.addf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %152 = tensor.empty() : tensor<2x19x16xf32>
    %153 = linalg.generic {indexing_maps = [#map21, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_2 : tensor<f32>) outs(%152 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %154 = tensor.empty() : tensor<2x19x16xf32>
    %155 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%153, %151 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%154 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %156 = tensor.empty() : tensor<2x19x16xf32>
    %157 = linalg.generic {indexing_maps = [#map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%155 : tensor<2x19x16xf32>) outs(%156 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %170 = math.tanh %in : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %158 = tensor.empty() : tensor<2x19x16xf32>
    %159 = linalg.generic {indexing_maps = [#map21, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_1 : tensor<f32>) outs(%158 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %160 = tensor.empty() : tensor<2x19x16xf32>
    %161 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%159, %157 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%160 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.addf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %162 = tensor.empty() : tensor<2x19x16xf32>
    %163 = linalg.generic {indexing_maps = [#map21, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_7 : tensor<f32>) outs(%162 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %164 = tensor.empty() : tensor<2x19x16xf32>
    %165 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%163, %161 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%164 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %166 = tensor.empty() : tensor<2x19x16xf32>
    %167 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%141, %165 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%166 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.mulf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    %168 = tensor.empty() : tensor<2x19x16xf32>
    %169 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%84, %167 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%168 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_25: f32, %out: f32):
      %170 = arith.addf %in, %in_25 : f32
      linalg.yield %170 : f32
    } -> tensor<2x19x16xf32>
    return %169 : tensor<2x19x16xf32>
  }
  func.func private @standardize(%arg0: tensor<2x19x16xf32>) -> tensor<2x19x16xf32> {
    %cst = arith.constant dense<9.99999974E-6> : tensor<f32>
    %cst_0 = arith.constant dense<0> : tensor<i32>
    %cst_1 = arith.constant dense<1.600000e+01> : tensor<f32>
    %cst_2 = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty() : tensor<2x19xf32>
    %1 = linalg.fill ins(%cst_2 : f32) outs(%0 : tensor<2x19xf32>) -> tensor<2x19xf32>
    %2 = linalg.generic {indexing_maps = [#map20, #map22], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0 : tensor<2x19x16xf32>) outs(%1 : tensor<2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      %39 = arith.addf %out, %in : f32
      linalg.yield %39 : f32
    } -> tensor<2x19xf32>
    %3 = tensor.empty() : tensor<2x19x1xf32>
    %4 = linalg.generic {indexing_maps = [#map22, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%2 : tensor<2x19xf32>) outs(%3 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x1xf32>
    %5 = tensor.empty() : tensor<2x19x1xf32>
    %6 = linalg.generic {indexing_maps = [#map21, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_1 : tensor<f32>) outs(%5 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x1xf32>
    %7 = tensor.empty() : tensor<2x19x1xf32>
    %8 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%4, %6 : tensor<2x19x1xf32>, tensor<2x19x1xf32>) outs(%7 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %39 = arith.divf %in, %in_3 : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x1xf32>
    %9 = tensor.empty() : tensor<2x19x16xf32>
    %10 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %arg0 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%9 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %39 = arith.mulf %in, %in_3 : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x16xf32>
    %11 = tensor.empty() : tensor<2x19xf32>
    %12 = linalg.fill ins(%cst_2 : f32) outs(%11 : tensor<2x19xf32>) -> tensor<2x19xf32>
    %13 = linalg.generic {indexing_maps = [#map20, #map22], iterator_types = ["parallel", "parallel", "reduction"]} ins(%10 : tensor<2x19x16xf32>) outs(%12 : tensor<2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      %39 = arith.addf %out, %in : f32
      linalg.yield %39 : f32
    } -> tensor<2x19xf32>
    %14 = tensor.empty() : tensor<2x19x1xf32>
    %15 = linalg.generic {indexing_maps = [#map22, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%13 : tensor<2x19xf32>) outs(%14 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x1xf32>
    %16 = tensor.empty() : tensor<2x19x1xf32>
    %17 = linalg.generic {indexing_maps = [#map21, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_1 : tensor<f32>) outs(%16 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x1xf32>
    %18 = tensor.empty() : tensor<2x19x1xf32>
    %19 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%15, %17 : tensor<2x19x1xf32>, tensor<2x19x1xf32>) outs(%18 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %39 = arith.divf %in, %in_3 : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x1xf32>
    %20 = tensor.empty() : tensor<2x19x1xf32>
    %21 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%8, %8 : tensor<2x19x1xf32>, tensor<2x19x1xf32>) outs(%20 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %39 = arith.mulf %in, %in_3 : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x1xf32>
    %22 = tensor.empty() : tensor<2x19x1xf32>
    %23 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%19, %21 : tensor<2x19x1xf32>, tensor<2x19x1xf32>) outs(%22 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %39 = arith.subf %in, %in_3 : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x1xf32>
    %24 = call @clip(%23, %cst_0) : (tensor<2x19x1xf32>, tensor<i32>) -> tensor<2x19x1xf32>
    %25 = tensor.empty() : tensor<2x19x16xf32>
    %26 = linalg.generic {indexing_maps = [#map23, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%8 : tensor<2x19x1xf32>) outs(%25 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %27 = tensor.empty() : tensor<2x19x16xf32>
    %28 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %26 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%27 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %39 = arith.subf %in, %in_3 : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x16xf32>
    %29 = tensor.empty() : tensor<2x19x1xf32>
    %30 = linalg.generic {indexing_maps = [#map21, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst : tensor<f32>) outs(%29 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x1xf32>
    %31 = tensor.empty() : tensor<2x19x1xf32>
    %32 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%24, %30 : tensor<2x19x1xf32>, tensor<2x19x1xf32>) outs(%31 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %39 = arith.addf %in, %in_3 : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x1xf32>
    %33 = tensor.empty() : tensor<2x19x1xf32>
    %34 = linalg.generic {indexing_maps = [#map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%32 : tensor<2x19x1xf32>) outs(%33 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %39 = math.rsqrt %in : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x1xf32>
    %35 = tensor.empty() : tensor<2x19x16xf32>
    %36 = linalg.generic {indexing_maps = [#map23, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%34 : tensor<2x19x1xf32>) outs(%35 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %37 = tensor.empty() : tensor<2x19x16xf32>
    %38 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%28, %36 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%37 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %39 = arith.mulf %in, %in_3 : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x16xf32>
    return %38 : tensor<2x19x16xf32>
  }
  func.func private @clip(%arg0: tensor<2x19x1xf32>, %arg1: tensor<i32>) -> tensor<2x19x1xf32> {
    %0 = tensor.empty() : tensor<f32>
    %1 = linalg.generic {indexing_maps = [#map24, #map24], iterator_types = []} ins(%arg1 : tensor<i32>) outs(%0 : tensor<f32>) {
    ^bb0(%in: i32, %out: f32):
      %6 = arith.sitofp %in : i32 to f32
      linalg.yield %6 : f32
    } -> tensor<f32>
    %2 = tensor.empty() : tensor<2x19x1xf32>
    %3 = linalg.generic {indexing_maps = [#map21, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1 : tensor<f32>) outs(%2 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x1xf32>
    %4 = tensor.empty() : tensor<2x19x1xf32>
    %5 = linalg.generic {indexing_maps = [#map20, #map20, #map20], iterator_types = ["parallel", "parallel", "parallel"]} ins(%3, %arg0 : tensor<2x19x1xf32>, tensor<2x19x1xf32>) outs(%4 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %6 = arith.maximumf %in, %in_0 : f32
      linalg.yield %6 : f32
    } -> tensor<2x19x1xf32>
    return %5 : tensor<2x19x1xf32>
  }
  func.func private @tril(%arg0: tensor<19x19xi1>) -> tensor<19x19xi1> {
    %cst = arith.constant dense<false> : tensor<i1>
    %cst_0 = arith.constant dense<0> : tensor<i32>
    %0 = tensor.empty() : tensor<19x19xi32>
    %1 = linalg.generic {indexing_maps = [#map11], iterator_types = ["parallel", "parallel"]} outs(%0 : tensor<19x19xi32>) {
    ^bb0(%out: i32):
      %14 = linalg.index 0 : index
      %15 = arith.index_cast %14 : index to i32
      linalg.yield %15 : i32
    } -> tensor<19x19xi32>
    %2 = tensor.empty() : tensor<19x19xi32>
    %3 = linalg.generic {indexing_maps = [#map10, #map11], iterator_types = ["parallel", "parallel"]} ins(%cst_0 : tensor<i32>) outs(%2 : tensor<19x19xi32>) {
    ^bb0(%in: i32, %out: i32):
      linalg.yield %in : i32
    } -> tensor<19x19xi32>
    %4 = tensor.empty() : tensor<19x19xi32>
    %5 = linalg.generic {indexing_maps = [#map11, #map11, #map11], iterator_types = ["parallel", "parallel"]} ins(%1, %3 : tensor<19x19xi32>, tensor<19x19xi32>) outs(%4 : tensor<19x19xi32>) {
    ^bb0(%in: i32, %in_1: i32, %out: i32):
      %14 = arith.addi %in, %in_1 : i32
      linalg.yield %14 : i32
    } -> tensor<19x19xi32>
    %6 = tensor.empty() : tensor<19x19xi32>
    %7 = linalg.generic {indexing_maps = [#map11], iterator_types = ["parallel", "parallel"]} outs(%6 : tensor<19x19xi32>) {
    ^bb0(%out: i32):
      %14 = linalg.index 1 : index
      %15 = arith.index_cast %14 : index to i32
      linalg.yield %15 : i32
    } -> tensor<19x19xi32>
    %8 = tensor.empty() : tensor<19x19xi1>
    %9 = linalg.generic {indexing_maps = [#map11, #map11, #map11], iterator_types = ["parallel", "parallel"]} ins(%5, %7 : tensor<19x19xi32>, tensor<19x19xi32>) outs(%8 : tensor<19x19xi1>) {
    ^bb0(%in: i32, %in_1: i32, %out: i1):
      %14 = arith.cmpi sge, %in, %in_1 : i32
      linalg.yield %14 : i1
    } -> tensor<19x19xi1>
    %10 = tensor.empty() : tensor<19x19xi1>
    %11 = linalg.generic {indexing_maps = [#map10, #map11], iterator_types = ["parallel", "parallel"]} ins(%cst : tensor<i1>) outs(%10 : tensor<19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<19x19xi1>
    %12 = tensor.empty() : tensor<19x19xi1>
    %13 = linalg.generic {indexing_maps = [#map11, #map11, #map11, #map11], iterator_types = ["parallel", "parallel"]} ins(%9, %arg0, %11 : tensor<19x19xi1>, tensor<19x19xi1>, tensor<19x19xi1>) outs(%12 : tensor<19x19xi1>) {
    ^bb0(%in: i1, %in_1: i1, %in_2: i1, %out: i1):
      %14 = arith.select %in, %in_1, %in_2 : i1
      linalg.yield %14 : i1
    } -> tensor<19x19xi1>
    return %13 : tensor<19x19xi1>
  }
  func.func private @_where(%arg0: tensor<2x2x19x19xi1>, %arg1: tensor<2x2x19x2x19xf32>, %arg2: tensor<f32>) -> tensor<2x2x2x19x19xf32> {
    %0 = tensor.empty() : tensor<2x2x19x19xf32>
    %1 = linalg.generic {indexing_maps = [#map8, #map9], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg2 : tensor<f32>) outs(%0 : tensor<2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x19x19xf32>
    %2 = tensor.empty() : tensor<2x2x2x19x19xi1>
    %3 = linalg.generic {indexing_maps = [#map25, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%arg0 : tensor<2x2x19x19xi1>) outs(%2 : tensor<2x2x2x19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<2x2x2x19x19xi1>
    %4 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %5 = linalg.generic {indexing_maps = [#map25, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%1 : tensor<2x2x19x19xf32>) outs(%4 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x19xf32>
    %6 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %7 = linalg.generic {indexing_maps = [#map26, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%arg1 : tensor<2x2x19x2x19xf32>) outs(%6 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x19xf32>
    %8 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %9 = linalg.generic {indexing_maps = [#map7, #map7, #map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%3, %7, %5 : tensor<2x2x2x19x19xi1>, tensor<2x2x2x19x19xf32>, tensor<2x2x2x19x19xf32>) outs(%8 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: i1, %in_0: f32, %in_1: f32, %out: f32):
      %10 = arith.select %in, %in_0, %in_1 : f32
      linalg.yield %10 : f32
    } -> tensor<2x2x2x19x19xf32>
    return %9 : tensor<2x2x2x19x19xf32>
  }
}

