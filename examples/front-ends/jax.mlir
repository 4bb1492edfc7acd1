#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d3, d2)>
#map2 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map3 = affine_map<(d0, d1, d2, d3) -> (d1, d2, d3)>
#map4 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map5 = affine_map<(d0, d1, d2, d3) -> (0, d1, 0, d3)>
#map6 = affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d2, d1, d3, d5)>
#map7 = affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d4, d1, d5)>
#map8 = affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d1, d2, d3, d4)>
#map9 = affine_map<(d0, d1, d2, d3, d4) -> ()>
#map10 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3, d4)>
#map11 = affine_map<(d0, d1, d2, d3) -> ()>
#map12 = affine_map<(d0, d1) -> ()>
#map13 = affine_map<(d0, d1) -> (d0, d1)>
#map14 = affine_map<(d0, d1, d2, d3) -> (d2, d3)>
#map15 = affine_map<(d0, d1, d2, d3) -> (0, 0, d2, d3)>
#map16 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3)>
#map17 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3, 0)>
#map18 = affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d5, d1, d2)>
#map19 = affine_map<(d0, d1, d2, d3, d4, d5) -> (d3, d0, d1, d4, d5)>
#map20 = affine_map<(d0, d1, d2, d3, d4) -> (d1, d3, d4, d0, d2)>
#map21 = affine_map<(d0, d1, d2, d3, d4) -> (d3, d0, d1, d2, d4)>
#map22 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map23 = affine_map<(d0, d1, d2) -> ()>
#map24 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map25 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map26 = affine_map<() -> ()>
#map27 = affine_map<(d0, d1, d2, d3, d4) -> (d1, d2, d3, d4)>
#map28 = affine_map<(d0, d1, d2, d3, d4) -> (d1, d2, d3, d0, d4)>
module @jit_decode attributes {jax.uses_shape_polymorphism = false, mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<2x19x16xf32>, %arg1: tensor<2x16x32xf32>, %arg2: tensor<2x16x16xf32>) -> (tensor<2x19x16xf32> {jax.result_info = "result"}) {
    %c2 = arith.constant 2 : index
    %cst = arith.constant 0xFF800000 : f32
    %cst_0 = arith.constant 0.000000e+00 : f32
    %cst_1 = arith.constant dense<1.000000e+00> : tensor<f32>
    %cst_2 = arith.constant dense<0.797884583> : tensor<f32>
    %cst_3 = arith.constant dense<4.471500e-02> : tensor<f32>
    %cst_4 = arith.constant dense<0xFF800000> : tensor<f32>
    %cst_5 = arith.constant dense<-2.38197633E+38> : tensor<f32>
    %cst_6 = arith.constant dense<true> : tensor<i1>
    %cst_7 = arith.constant dense<5.000000e-01> : tensor<f32>
    %cst_8 = arith.constant dense<[[[1.000000e+00, 1.000000e+00]], [[0.540302277, 0.995004177]], [[-0.416146845, 0.980066597]], [[-0.989992499, 0.955336511]], [[-0.653643608, 0.921060979]], [[0.2836622, 0.87758255]], [[0.960170269, 0.825335621]], [[0.753902256, 0.764842212]], [[-0.145500034, 0.696706712]], [[-0.911130249, 0.621609985]], [[-0.839071512, 0.540302277]], [[0.00442569796, 0.453596115]], [[0.84385395, 0.362357765]], [[0.907446801, 0.267498821]], [[0.136737213, 0.169967145]], [[-0.7596879, 7.073720e-02]], [[-0.957659482, -0.029199522]], [[-0.275163352, -0.1288445]], [[0.660316706, -0.227202088]]]> : tensor<19x1x2xf32>
    %cst_9 = arith.constant dense<[[[0.000000e+00, 0.000000e+00]], [[0.841470957, 0.0998334139]], [[0.909297406, 0.198669329]], [[1.411200e-01, 0.295520216]], [[-0.756802499, 0.389418334]], [[-0.958924293, 0.47942555]], [[-0.279415488, 0.564642489]], [[0.656986594, 0.644217669]], [[0.989358246, 0.717356086]], [[0.412118495, 0.783326923]], [[-0.54402113, 0.841470957]], [[-0.999990224, 0.891207337]], [[-0.536572933, 0.932039082]], [[0.420167029, 0.963558197]], [[0.99060738, 0.985449731]], [[0.650287867, 0.997494995]], [[-0.287903309, 0.999573588]], [[-0.961397469, 0.991664826]], [[-0.750987231, 0.973847627]]]> : tensor<19x1x2xf32>
    %0 = call @standardize(%arg0) : (tensor<2x19x16xf32>) -> tensor<2x19x16xf32>
    %extracted_slice = tensor.extract_slice %arg1[0, 0, 0] [1, 16, 32] [1, 1, 1] : tensor<2x16x32xf32> to tensor<1x16x32xf32>
    %collapsed = tensor.collapse_shape %extracted_slice [[0, 1], [2]] : tensor<1x16x32xf32> into tensor<16x32xf32>
    %1 = tensor.empty() : tensor<2x19x32xf32>
    %2 = linalg.fill ins(%cst_0 : f32) outs(%1 : tensor<2x19x32xf32>) -> tensor<2x19x32xf32>
    %3 = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%0, %collapsed : tensor<2x19x16xf32>, tensor<16x32xf32>) outs(%2 : tensor<2x19x32xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      %291 = arith.addf %out, %290 : f32
      linalg.yield %291 : f32
    } -> tensor<2x19x32xf32>
    %expanded = tensor.expand_shape %3 [[0], [1], [2, 3]] output_shape [2, 19, 8, 4] : tensor<2x19x32xf32> into tensor<2x19x8x4xf32>
    %extracted_slice_10 = tensor.extract_slice %expanded[0, 0, 0, 0] [2, 19, 4, 4] [1, 1, 1, 1] : tensor<2x19x8x4xf32> to tensor<2x19x4x4xf32>
    %extracted_slice_11 = tensor.extract_slice %expanded[0, 0, 4, 0] [2, 19, 2, 4] [1, 1, 1, 1] : tensor<2x19x8x4xf32> to tensor<2x19x2x4xf32>
    %extracted_slice_12 = tensor.extract_slice %expanded[0, 0, 6, 0] [2, 19, 2, 4] [1, 1, 1, 1] : tensor<2x19x8x4xf32> to tensor<2x19x2x4xf32>
    %extracted_slice_13 = tensor.extract_slice %extracted_slice_10[0, 0, 0, 0] [2, 19, 4, 2] [1, 1, 1, 1] : tensor<2x19x4x4xf32> to tensor<2x19x4x2xf32>
    %extracted_slice_14 = tensor.extract_slice %extracted_slice_10[0, 0, 0, 2] [2, 19, 4, 2] [1, 1, 1, 1] : tensor<2x19x4x4xf32> to tensor<2x19x4x2xf32>
    %4 = tensor.empty() : tensor<1x19x1x2xf32>
    %5 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_8 : tensor<19x1x2xf32>) outs(%4 : tensor<1x19x1x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1x19x1x2xf32>
    %6 = tensor.empty() : tensor<2x19x4x2xf32>
    %7 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%5 : tensor<1x19x1x2xf32>) outs(%6 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x4x2xf32>
    %8 = tensor.empty() : tensor<2x19x4x2xf32>
    %9 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_13, %7 : tensor<2x19x4x2xf32>, tensor<2x19x4x2xf32>) outs(%8 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x4x2xf32>
    %10 = tensor.empty() : tensor<1x19x1x2xf32>
    %11 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_9 : tensor<19x1x2xf32>) outs(%10 : tensor<1x19x1x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1x19x1x2xf32>
    %12 = tensor.empty() : tensor<2x19x4x2xf32>
    %13 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%11 : tensor<1x19x1x2xf32>) outs(%12 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x4x2xf32>
    %14 = tensor.empty() : tensor<2x19x4x2xf32>
    %15 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_14, %13 : tensor<2x19x4x2xf32>, tensor<2x19x4x2xf32>) outs(%14 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x4x2xf32>
    %16 = tensor.empty() : tensor<2x19x4x2xf32>
    %17 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%9, %15 : tensor<2x19x4x2xf32>, tensor<2x19x4x2xf32>) outs(%16 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.subf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x4x2xf32>
    %18 = tensor.empty() : tensor<1x19x1x2xf32>
    %19 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_8 : tensor<19x1x2xf32>) outs(%18 : tensor<1x19x1x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1x19x1x2xf32>
    %20 = tensor.empty() : tensor<2x19x4x2xf32>
    %21 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%19 : tensor<1x19x1x2xf32>) outs(%20 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x4x2xf32>
    %22 = tensor.empty() : tensor<2x19x4x2xf32>
    %23 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_14, %21 : tensor<2x19x4x2xf32>, tensor<2x19x4x2xf32>) outs(%22 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x4x2xf32>
    %24 = tensor.empty() : tensor<1x19x1x2xf32>
    %25 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_9 : tensor<19x1x2xf32>) outs(%24 : tensor<1x19x1x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1x19x1x2xf32>
    %26 = tensor.empty() : tensor<2x19x4x2xf32>
    %27 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%25 : tensor<1x19x1x2xf32>) outs(%26 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x4x2xf32>
    %28 = tensor.empty() : tensor<2x19x4x2xf32>
    %29 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_13, %27 : tensor<2x19x4x2xf32>, tensor<2x19x4x2xf32>) outs(%28 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x4x2xf32>
    %30 = tensor.empty() : tensor<2x19x4x2xf32>
    %31 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%23, %29 : tensor<2x19x4x2xf32>, tensor<2x19x4x2xf32>) outs(%30 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.addf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x4x2xf32>
    %32 = tensor.empty() : tensor<2x19x4x4xf32>
    %33 = linalg.generic {indexing_maps = [#map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} outs(%32 : tensor<2x19x4x4xf32>) {
    ^bb0(%out: f32):
      %290 = linalg.index 0 : index
      %291 = linalg.index 1 : index
      %292 = linalg.index 2 : index
      %293 = linalg.index 3 : index
      %294 = arith.cmpi ult, %293, %c2 : index
      %295 = scf.if %294 -> (f32) {
        %extracted = tensor.extract %17[%290, %291, %292, %293] : tensor<2x19x4x2xf32>
        scf.yield %extracted : f32
      } else {
        %296 = arith.subi %293, %c2 : index
        %extracted = tensor.extract %31[%290, %291, %292, %296] : tensor<2x19x4x2xf32>
        scf.yield %extracted : f32
      }
      linalg.yield %295 : f32
    } -> tensor<2x19x4x4xf32>
    %extracted_slice_15 = tensor.extract_slice %extracted_slice_11[0, 0, 0, 0] [2, 19, 2, 2] [1, 1, 1, 1] : tensor<2x19x2x4xf32> to tensor<2x19x2x2xf32>
    %extracted_slice_16 = tensor.extract_slice %extracted_slice_11[0, 0, 0, 2] [2, 19, 2, 2] [1, 1, 1, 1] : tensor<2x19x2x4xf32> to tensor<2x19x2x2xf32>
    %34 = tensor.empty() : tensor<1x19x1x2xf32>
    %35 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_8 : tensor<19x1x2xf32>) outs(%34 : tensor<1x19x1x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1x19x1x2xf32>
    %36 = tensor.empty() : tensor<2x19x2x2xf32>
    %37 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%35 : tensor<1x19x1x2xf32>) outs(%36 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x2x2xf32>
    %38 = tensor.empty() : tensor<2x19x2x2xf32>
    %39 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_15, %37 : tensor<2x19x2x2xf32>, tensor<2x19x2x2xf32>) outs(%38 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x2x2xf32>
    %40 = tensor.empty() : tensor<1x19x1x2xf32>
    %41 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_9 : tensor<19x1x2xf32>) outs(%40 : tensor<1x19x1x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1x19x1x2xf32>
    %42 = tensor.empty() : tensor<2x19x2x2xf32>
    %43 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%41 : tensor<1x19x1x2xf32>) outs(%42 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x2x2xf32>
    %44 = tensor.empty() : tensor<2x19x2x2xf32>
    %45 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_16, %43 : tensor<2x19x2x2xf32>, tensor<2x19x2x2xf32>) outs(%44 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x2x2xf32>
    %46 = tensor.empty() : tensor<2x19x2x2xf32>
    %47 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%39, %45 : tensor<2x19x2x2xf32>, tensor<2x19x2x2xf32>) outs(%46 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.subf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x2x2xf32>
    %48 = tensor.empty() : tensor<1x19x1x2xf32>
    %49 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_8 : tensor<19x1x2xf32>) outs(%48 : tensor<1x19x1x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1x19x1x2xf32>
    %50 = tensor.empty() : tensor<2x19x2x2xf32>
    %51 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%49 : tensor<1x19x1x2xf32>) outs(%50 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x2x2xf32>
    %52 = tensor.empty() : tensor<2x19x2x2xf32>
    %53 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_16, %51 : tensor<2x19x2x2xf32>, tensor<2x19x2x2xf32>) outs(%52 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x2x2xf32>
    %54 = tensor.empty() : tensor<1x19x1x2xf32>
    %55 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_9 : tensor<19x1x2xf32>) outs(%54 : tensor<1x19x1x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1x19x1x2xf32>
    %56 = tensor.empty() : tensor<2x19x2x2xf32>
    %57 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%55 : tensor<1x19x1x2xf32>) outs(%56 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x2x2xf32>
    %58 = tensor.empty() : tensor<2x19x2x2xf32>
    %59 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_15, %57 : tensor<2x19x2x2xf32>, tensor<2x19x2x2xf32>) outs(%58 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x2x2xf32>
    %60 = tensor.empty() : tensor<2x19x2x2xf32>
    %61 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%53, %59 : tensor<2x19x2x2xf32>, tensor<2x19x2x2xf32>) outs(%60 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.addf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x2x2xf32>
    %62 = tensor.empty() : tensor<2x19x2x4xf32>
    %63 = linalg.generic {indexing_maps = [#map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} outs(%62 : tensor<2x19x2x4xf32>) {
    ^bb0(%out: f32):
      %290 = linalg.index 0 : index
      %291 = linalg.index 1 : index
      %292 = linalg.index 2 : index
      %293 = linalg.index 3 : index
      %294 = arith.cmpi ult, %293, %c2 : index
      %295 = scf.if %294 -> (f32) {
        %extracted = tensor.extract %47[%290, %291, %292, %293] : tensor<2x19x2x2xf32>
        scf.yield %extracted : f32
      } else {
        %296 = arith.subi %293, %c2 : index
        %extracted = tensor.extract %61[%290, %291, %292, %296] : tensor<2x19x2x2xf32>
        scf.yield %extracted : f32
      }
      linalg.yield %295 : f32
    } -> tensor<2x19x2x4xf32>
    %expanded_17 = tensor.expand_shape %33 [[0], [1], [2, 3], [4]] output_shape [2, 19, 2, 2, 4] : tensor<2x19x4x4xf32> into tensor<2x19x2x2x4xf32>
    %64 = tensor.empty() : tensor<2x2x19x2x19xf32>
    %65 = linalg.fill ins(%cst_0 : f32) outs(%64 : tensor<2x2x19x2x19xf32>) -> tensor<2x2x19x2x19xf32>
    %66 = linalg.generic {indexing_maps = [#map6, #map7, #map8], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%expanded_17, %63 : tensor<2x19x2x2x4xf32>, tensor<2x19x2x4xf32>) outs(%65 : tensor<2x2x19x2x19xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      %291 = arith.addf %out, %290 : f32
      linalg.yield %291 : f32
    } -> tensor<2x2x19x2x19xf32>
    %67 = tensor.empty() : tensor<2x2x19x2x19xf32>
    %68 = linalg.generic {indexing_maps = [#map9, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%cst_7 : tensor<f32>) outs(%67 : tensor<2x2x19x2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x19x2x19xf32>
    %69 = tensor.empty() : tensor<2x2x19x2x19xf32>
    %70 = linalg.generic {indexing_maps = [#map10, #map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%66, %68 : tensor<2x2x19x2x19xf32>, tensor<2x2x19x2x19xf32>) outs(%69 : tensor<2x2x19x2x19xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x2x19x2x19xf32>
    %71 = tensor.empty() : tensor<2x2x19x19xi1>
    %72 = linalg.generic {indexing_maps = [#map11, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_6 : tensor<i1>) outs(%71 : tensor<2x2x19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<2x2x19x19xi1>
    %73 = tensor.empty() : tensor<19x19xi1>
    %74 = linalg.generic {indexing_maps = [#map12, #map13], iterator_types = ["parallel", "parallel"]} ins(%cst_6 : tensor<i1>) outs(%73 : tensor<19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<19x19xi1>
    %75 = call @tril(%74) : (tensor<19x19xi1>) -> tensor<19x19xi1>
    %76 = tensor.empty() : tensor<1x1x19x19xi1>
    %77 = linalg.generic {indexing_maps = [#map14, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%75 : tensor<19x19xi1>) outs(%76 : tensor<1x1x19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<1x1x19x19xi1>
    %78 = tensor.empty() : tensor<2x2x19x19xi1>
    %79 = linalg.generic {indexing_maps = [#map15, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%77 : tensor<1x1x19x19xi1>) outs(%78 : tensor<2x2x19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<2x2x19x19xi1>
    %80 = tensor.empty() : tensor<2x2x19x19xi1>
    %81 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%72, %79 : tensor<2x2x19x19xi1>, tensor<2x2x19x19xi1>) outs(%80 : tensor<2x2x19x19xi1>) {
    ^bb0(%in: i1, %in_35: i1, %out: i1):
      %290 = arith.andi %in, %in_35 : i1
      linalg.yield %290 : i1
    } -> tensor<2x2x19x19xi1>
    %82 = call @_where(%81, %70, %cst_5) : (tensor<2x2x19x19xi1>, tensor<2x2x19x2x19xf32>, tensor<f32>) -> tensor<2x2x2x19x19xf32>
    %83 = tensor.empty() : tensor<2x2x2x19xf32>
    %84 = linalg.fill ins(%cst : f32) outs(%83 : tensor<2x2x2x19xf32>) -> tensor<2x2x2x19xf32>
    %85 = linalg.generic {indexing_maps = [#map10, #map16], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%82 : tensor<2x2x2x19x19xf32>) outs(%84 : tensor<2x2x2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      %290 = arith.maximumf %out, %in : f32
      linalg.yield %290 : f32
    } -> tensor<2x2x2x19xf32>
    %86 = tensor.empty() : tensor<2x2x2x19xf32>
    %87 = linalg.generic {indexing_maps = [#map11, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_4 : tensor<f32>) outs(%86 : tensor<2x2x2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19xf32>
    %88 = tensor.empty() : tensor<2x2x2x19xf32>
    %89 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%87, %85 : tensor<2x2x2x19xf32>, tensor<2x2x2x19xf32>) outs(%88 : tensor<2x2x2x19xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.maximumf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x2x2x19xf32>
    %90 = tensor.empty() : tensor<2x2x2x19x1xf32>
    %91 = linalg.generic {indexing_maps = [#map16, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%89 : tensor<2x2x2x19xf32>) outs(%90 : tensor<2x2x2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x1xf32>
    %92 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %93 = linalg.generic {indexing_maps = [#map17, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%91 : tensor<2x2x2x19x1xf32>) outs(%92 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x19xf32>
    %94 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %95 = linalg.generic {indexing_maps = [#map10, #map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%82, %93 : tensor<2x2x2x19x19xf32>, tensor<2x2x2x19x19xf32>) outs(%94 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.subf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x2x2x19x19xf32>
    %96 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %97 = linalg.generic {indexing_maps = [#map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%95 : tensor<2x2x2x19x19xf32>) outs(%96 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      %290 = math.exp %in : f32
      linalg.yield %290 : f32
    } -> tensor<2x2x2x19x19xf32>
    %98 = tensor.empty() : tensor<2x2x2x19xf32>
    %99 = linalg.fill ins(%cst_0 : f32) outs(%98 : tensor<2x2x2x19xf32>) -> tensor<2x2x2x19xf32>
    %100 = linalg.generic {indexing_maps = [#map10, #map16], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%97 : tensor<2x2x2x19x19xf32>) outs(%99 : tensor<2x2x2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      %290 = arith.addf %out, %in : f32
      linalg.yield %290 : f32
    } -> tensor<2x2x2x19xf32>
    %101 = tensor.empty() : tensor<2x2x2x19x1xf32>
    %102 = linalg.generic {indexing_maps = [#map16, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%100 : tensor<2x2x2x19xf32>) outs(%101 : tensor<2x2x2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x1xf32>
    %103 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %104 = linalg.generic {indexing_maps = [#map17, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%102 : tensor<2x2x2x19x1xf32>) outs(%103 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x19xf32>
    %105 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %106 = linalg.generic {indexing_maps = [#map10, #map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%97, %104 : tensor<2x2x2x19x19xf32>, tensor<2x2x2x19x19xf32>) outs(%105 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.divf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x2x2x19x19xf32>
    %107 = tensor.empty() : tensor<2x2x4x2x19xf32>
    %108 = linalg.fill ins(%cst_0 : f32) outs(%107 : tensor<2x2x4x2x19xf32>) -> tensor<2x2x4x2x19xf32>
    %109 = linalg.generic {indexing_maps = [#map18, #map19, #map8], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%extracted_slice_12, %106 : tensor<2x19x2x4xf32>, tensor<2x2x2x19x19xf32>) outs(%108 : tensor<2x2x4x2x19xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      %291 = arith.addf %out, %290 : f32
      linalg.yield %291 : f32
    } -> tensor<2x2x4x2x19xf32>
    %110 = tensor.empty() : tensor<2x2x19x2x4xf32>
    %111 = linalg.generic {indexing_maps = [#map20, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%109 : tensor<2x2x4x2x19xf32>) outs(%110 : tensor<2x2x19x2x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x19x2x4xf32>
    %112 = tensor.empty() : tensor<2x19x2x2x4xf32>
    %113 = linalg.generic {indexing_maps = [#map21, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%111 : tensor<2x2x19x2x4xf32>) outs(%112 : tensor<2x19x2x2x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x2x2x4xf32>
    %collapsed_18 = tensor.collapse_shape %113 [[0], [1], [2, 3, 4]] : tensor<2x19x2x2x4xf32> into tensor<2x19x16xf32>
    %extracted_slice_19 = tensor.extract_slice %arg2[0, 0, 0] [1, 16, 16] [1, 1, 1] : tensor<2x16x16xf32> to tensor<1x16x16xf32>
    %collapsed_20 = tensor.collapse_shape %extracted_slice_19 [[0, 1], [2]] : tensor<1x16x16xf32> into tensor<16x16xf32>
    %114 = tensor.empty() : tensor<2x19x16xf32>
    %115 = linalg.fill ins(%cst_0 : f32) outs(%114 : tensor<2x19x16xf32>) -> tensor<2x19x16xf32>
    %116 = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%collapsed_18, %collapsed_20 : tensor<2x19x16xf32>, tensor<16x16xf32>) outs(%115 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      %291 = arith.addf %out, %290 : f32
      linalg.yield %291 : f32
    } -> tensor<2x19x16xf32>
    %117 = tensor.empty() : tensor<2x19x16xf32>
    %118 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%116, %116 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%117 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %119 = tensor.empty() : tensor<2x19x16xf32>
    %120 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%118, %116 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%119 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %121 = tensor.empty() : tensor<2x19x16xf32>
    %122 = linalg.generic {indexing_maps = [#map23, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_3 : tensor<f32>) outs(%121 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %123 = tensor.empty() : tensor<2x19x16xf32>
    %124 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%122, %120 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%123 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %125 = tensor.empty() : tensor<2x19x16xf32>
    %126 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%116, %124 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%125 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.addf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %127 = tensor.empty() : tensor<2x19x16xf32>
    %128 = linalg.generic {indexing_maps = [#map23, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_2 : tensor<f32>) outs(%127 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %129 = tensor.empty() : tensor<2x19x16xf32>
    %130 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%128, %126 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%129 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %131 = tensor.empty() : tensor<2x19x16xf32>
    %132 = linalg.generic {indexing_maps = [#map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%130 : tensor<2x19x16xf32>) outs(%131 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %290 = math.tanh %in : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %133 = tensor.empty() : tensor<2x19x16xf32>
    %134 = linalg.generic {indexing_maps = [#map23, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_1 : tensor<f32>) outs(%133 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %135 = tensor.empty() : tensor<2x19x16xf32>
    %136 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%134, %132 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%135 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.addf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %137 = tensor.empty() : tensor<2x19x16xf32>
    %138 = linalg.generic {indexing_maps = [#map23, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_7 : tensor<f32>) outs(%137 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %139 = tensor.empty() : tensor<2x19x16xf32>
    %140 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%138, %136 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%139 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %141 = tensor.empty() : tensor<2x19x16xf32>
    %142 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%116, %140 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%141 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %143 = tensor.empty() : tensor<2x19x16xf32>
    %144 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %142 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%143 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.addf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %145 = call @standardize(%144) : (tensor<2x19x16xf32>) -> tensor<2x19x16xf32>
    %extracted_slice_21 = tensor.extract_slice %arg1[1, 0, 0] [1, 16, 32] [1, 1, 1] : tensor<2x16x32xf32> to tensor<1x16x32xf32>
    %collapsed_22 = tensor.collapse_shape %extracted_slice_21 [[0, 1], [2]] : tensor<1x16x32xf32> into tensor<16x32xf32>
    %146 = tensor.empty() : tensor<2x19x32xf32>
    %147 = linalg.fill ins(%cst_0 : f32) outs(%146 : tensor<2x19x32xf32>) -> tensor<2x19x32xf32>
    %148 = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%145, %collapsed_22 : tensor<2x19x16xf32>, tensor<16x32xf32>) outs(%147 : tensor<2x19x32xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      %291 = arith.addf %out, %290 : f32
      linalg.yield %291 : f32
    } -> tensor<2x19x32xf32>
    %expanded_23 = tensor.expand_shape %148 [[0], [1], [2, 3]] output_shape [2, 19, 8, 4] : tensor<2x19x32xf32> into tensor<2x19x8x4xf32>
    %extracted_slice_24 = tensor.extract_slice %expanded_23[0, 0, 0, 0] [2, 19, 4, 4] [1, 1, 1, 1] : tensor<2x19x8x4xf32> to tensor<2x19x4x4xf32>
    %extracted_slice_25 = tensor.extract_slice %expanded_23[0, 0, 4, 0] [2, 19, 2, 4] [1, 1, 1, 1] : tensor<2x19x8x4xf32> to tensor<2x19x2x4xf32>
    %extracted_slice_26 = tensor.extract_slice %expanded_23[0, 0, 6, 0] [2, 19, 2, 4] [1, 1, 1, 1] : tensor<2x19x8x4xf32> to tensor<2x19x2x4xf32>
    %extracted_slice_27 = tensor.extract_slice %extracted_slice_24[0, 0, 0, 0] [2, 19, 4, 2] [1, 1, 1, 1] : tensor<2x19x4x4xf32> to tensor<2x19x4x2xf32>
    %extracted_slice_28 = tensor.extract_slice %extracted_slice_24[0, 0, 0, 2] [2, 19, 4, 2] [1, 1, 1, 1] : tensor<2x19x4x4xf32> to tensor<2x19x4x2xf32>
    %149 = tensor.empty() : tensor<1x19x1x2xf32>
    %150 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_8 : tensor<19x1x2xf32>) outs(%149 : tensor<1x19x1x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1x19x1x2xf32>
    %151 = tensor.empty() : tensor<2x19x4x2xf32>
    %152 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%150 : tensor<1x19x1x2xf32>) outs(%151 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x4x2xf32>
    %153 = tensor.empty() : tensor<2x19x4x2xf32>
    %154 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_27, %152 : tensor<2x19x4x2xf32>, tensor<2x19x4x2xf32>) outs(%153 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x4x2xf32>
    %155 = tensor.empty() : tensor<1x19x1x2xf32>
    %156 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_9 : tensor<19x1x2xf32>) outs(%155 : tensor<1x19x1x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1x19x1x2xf32>
    %157 = tensor.empty() : tensor<2x19x4x2xf32>
    %158 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%156 : tensor<1x19x1x2xf32>) outs(%157 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x4x2xf32>
    %159 = tensor.empty() : tensor<2x19x4x2xf32>
    %160 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_28, %158 : tensor<2x19x4x2xf32>, tensor<2x19x4x2xf32>) outs(%159 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x4x2xf32>
    %161 = tensor.empty() : tensor<2x19x4x2xf32>
    %162 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%154, %160 : tensor<2x19x4x2xf32>, tensor<2x19x4x2xf32>) outs(%161 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.subf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x4x2xf32>
    %163 = tensor.empty() : tensor<1x19x1x2xf32>
    %164 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_8 : tensor<19x1x2xf32>) outs(%163 : tensor<1x19x1x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1x19x1x2xf32>
    %165 = tensor.empty() : tensor<2x19x4x2xf32>
    %166 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%164 : tensor<1x19x1x2xf32>) outs(%165 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x4x2xf32>
    %167 = tensor.empty() : tensor<2x19x4x2xf32>
    %168 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_28, %166 : tensor<2x19x4x2xf32>, tensor<2x19x4x2xf32>) outs(%167 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x4x2xf32>
    %169 = tensor.empty() : tensor<1x19x1x2xf32>
    %170 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_9 : tensor<19x1x2xf32>) outs(%169 : tensor<1x19x1x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1x19x1x2xf32>
    %171 = tensor.empty() : tensor<2x19x4x2xf32>
    %172 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%170 : tensor<1x19x1x2xf32>) outs(%171 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x4x2xf32>
    %173 = tensor.empty() : tensor<2x19x4x2xf32>
    %174 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_27, %172 : tensor<2x19x4x2xf32>, tensor<2x19x4x2xf32>) outs(%173 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x4x2xf32>
    %175 = tensor.empty() : tensor<2x19x4x2xf32>
    %176 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%168, %174 : tensor<2x19x4x2xf32>, tensor<2x19x4x2xf32>) outs(%175 : tensor<2x19x4x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.addf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x4x2xf32>
    %177 = tensor.empty() : tensor<2x19x4x4xf32>
    %178 = linalg.generic {indexing_maps = [#map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} outs(%177 : tensor<2x19x4x4xf32>) {
    ^bb0(%out: f32):
      %290 = linalg.index 0 : index
      %291 = linalg.index 1 : index
      %292 = linalg.index 2 : index
      %293 = linalg.index 3 : index
      %294 = arith.cmpi ult, %293, %c2 : index
      %295 = scf.if %294 -> (f32) {
        %extracted = tensor.extract %162[%290, %291, %292, %293] : tensor<2x19x4x2xf32>
        scf.yield %extracted : f32
      } else {
        %296 = arith.subi %293, %c2 : index
        %extracted = tensor.extract %176[%290, %291, %292, %296] : tensor<2x19x4x2xf32>
        scf.yield %extracted : f32
      }
      linalg.yield %295 : f32
    } -> tensor<2x19x4x4xf32>
    %extracted_slice_29 = tensor.extract_slice %extracted_slice_25[0, 0, 0, 0] [2, 19, 2, 2] [1, 1, 1, 1] : tensor<2x19x2x4xf32> to tensor<2x19x2x2xf32>
    %extracted_slice_30 = tensor.extract_slice %extracted_slice_25[0, 0, 0, 2] [2, 19, 2, 2] [1, 1, 1, 1] : tensor<2x19x2x4xf32> to tensor<2x19x2x2xf32>
    %179 = tensor.empty() : tensor<1x19x1x2xf32>
    %180 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_8 : tensor<19x1x2xf32>) outs(%179 : tensor<1x19x1x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1x19x1x2xf32>
    %181 = tensor.empty() : tensor<2x19x2x2xf32>
    %182 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%180 : tensor<1x19x1x2xf32>) outs(%181 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x2x2xf32>
    %183 = tensor.empty() : tensor<2x19x2x2xf32>
    %184 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_29, %182 : tensor<2x19x2x2xf32>, tensor<2x19x2x2xf32>) outs(%183 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x2x2xf32>
    %185 = tensor.empty() : tensor<1x19x1x2xf32>
    %186 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_9 : tensor<19x1x2xf32>) outs(%185 : tensor<1x19x1x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1x19x1x2xf32>
    %187 = tensor.empty() : tensor<2x19x2x2xf32>
    %188 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%186 : tensor<1x19x1x2xf32>) outs(%187 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x2x2xf32>
    %189 = tensor.empty() : tensor<2x19x2x2xf32>
    %190 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_30, %188 : tensor<2x19x2x2xf32>, tensor<2x19x2x2xf32>) outs(%189 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x2x2xf32>
    %191 = tensor.empty() : tensor<2x19x2x2xf32>
    %192 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%184, %190 : tensor<2x19x2x2xf32>, tensor<2x19x2x2xf32>) outs(%191 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.subf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x2x2xf32>
    %193 = tensor.empty() : tensor<1x19x1x2xf32>
    %194 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_8 : tensor<19x1x2xf32>) outs(%193 : tensor<1x19x1x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1x19x1x2xf32>
    %195 = tensor.empty() : tensor<2x19x2x2xf32>
    %196 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%194 : tensor<1x19x1x2xf32>) outs(%195 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x2x2xf32>
    %197 = tensor.empty() : tensor<2x19x2x2xf32>
    %198 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_30, %196 : tensor<2x19x2x2xf32>, tensor<2x19x2x2xf32>) outs(%197 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x2x2xf32>
    %199 = tensor.empty() : tensor<1x19x1x2xf32>
    %200 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_9 : tensor<19x1x2xf32>) outs(%199 : tensor<1x19x1x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1x19x1x2xf32>
    %201 = tensor.empty() : tensor<2x19x2x2xf32>
    %202 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%200 : tensor<1x19x1x2xf32>) outs(%201 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x2x2xf32>
    %203 = tensor.empty() : tensor<2x19x2x2xf32>
    %204 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_29, %202 : tensor<2x19x2x2xf32>, tensor<2x19x2x2xf32>) outs(%203 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x2x2xf32>
    %205 = tensor.empty() : tensor<2x19x2x2xf32>
    %206 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%198, %204 : tensor<2x19x2x2xf32>, tensor<2x19x2x2xf32>) outs(%205 : tensor<2x19x2x2xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.addf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x2x2xf32>
    %207 = tensor.empty() : tensor<2x19x2x4xf32>
    %208 = linalg.generic {indexing_maps = [#map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} outs(%207 : tensor<2x19x2x4xf32>) {
    ^bb0(%out: f32):
      %290 = linalg.index 0 : index
      %291 = linalg.index 1 : index
      %292 = linalg.index 2 : index
      %293 = linalg.index 3 : index
      %294 = arith.cmpi ult, %293, %c2 : index
      %295 = scf.if %294 -> (f32) {
        %extracted = tensor.extract %192[%290, %291, %292, %293] : tensor<2x19x2x2xf32>
        scf.yield %extracted : f32
      } else {
        %296 = arith.subi %293, %c2 : index
        %extracted = tensor.extract %206[%290, %291, %292, %296] : tensor<2x19x2x2xf32>
        scf.yield %extracted : f32
      }
      linalg.yield %295 : f32
    } -> tensor<2x19x2x4xf32>
    %expanded_31 = tensor.expand_shape %178 [[0], [1], [2, 3], [4]] output_shape [2, 19, 2, 2, 4] : tensor<2x19x4x4xf32> into tensor<2x19x2x2x4xf32>
    %209 = tensor.empty() : tensor<2x2x19x2x19xf32>
    %210 = linalg.fill ins(%cst_0 : f32) outs(%209 : tensor<2x2x19x2x19xf32>) -> tensor<2x2x19x2x19xf32>
    %211 = linalg.generic {indexing_maps = [#map6, #map7, #map8], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%expanded_31, %208 : tensor<2x19x2x2x4xf32>, tensor<2x19x2x4xf32>) outs(%210 : tensor<2x2x19x2x19xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      %291 = arith.addf %out, %290 : f32
      linalg.yield %291 : f32
    } -> tensor<2x2x19x2x19xf32>
    %212 = tensor.empty() : tensor<2x2x19x2x19xf32>
    %213 = linalg.generic {indexing_maps = [#map9, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%cst_7 : tensor<f32>) outs(%212 : tensor<2x2x19x2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x19x2x19xf32>
    %214 = tensor.empty() : tensor<2x2x19x2x19xf32>
    %215 = linalg.generic {indexing_maps = [#map10, #map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%211, %213 : tensor<2x2x19x2x19xf32>, tensor<2x2x19x2x19xf32>) outs(%214 : tensor<2x2x19x2x19xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x2x19x2x19xf32>
    %216 = tensor.empty() : tensor<2x2x19x19xi1>
    %217 = linalg.generic {indexing_maps = [#map11, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_6 : tensor<i1>) outs(%216 : tensor<2x2x19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<2x2x19x19xi1>
    %218 = tensor.empty() : tensor<19x19xi1>
    %219 = linalg.generic {indexing_maps = [#map12, #map13], iterator_types = ["parallel", "parallel"]} ins(%cst_6 : tensor<i1>) outs(%218 : tensor<19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<19x19xi1>
    %220 = call @tril(%219) : (tensor<19x19xi1>) -> tensor<19x19xi1>
    %221 = tensor.empty() : tensor<1x1x19x19xi1>
    %222 = linalg.generic {indexing_maps = [#map14, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%220 : tensor<19x19xi1>) outs(%221 : tensor<1x1x19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<1x1x19x19xi1>
    %223 = tensor.empty() : tensor<2x2x19x19xi1>
    %224 = linalg.generic {indexing_maps = [#map15, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%222 : tensor<1x1x19x19xi1>) outs(%223 : tensor<2x2x19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<2x2x19x19xi1>
    %225 = tensor.empty() : tensor<2x2x19x19xi1>
    %226 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%217, %224 : tensor<2x2x19x19xi1>, tensor<2x2x19x19xi1>) outs(%225 : tensor<2x2x19x19xi1>) {
    ^bb0(%in: i1, %in_35: i1, %out: i1):
      %290 = arith.andi %in, %in_35 : i1
      linalg.yield %290 : i1
    } -> tensor<2x2x19x19xi1>
    %227 = call @_where(%226, %215, %cst_5) : (tensor<2x2x19x19xi1>, tensor<2x2x19x2x19xf32>, tensor<f32>) -> tensor<2x2x2x19x19xf32>
    %228 = tensor.empty() : tensor<2x2x2x19xf32>
    %229 = linalg.fill ins(%cst : f32) outs(%228 : tensor<2x2x2x19xf32>) -> tensor<2x2x2x19xf32>
    %230 = linalg.generic {indexing_maps = [#map10, #map16], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%227 : tensor<2x2x2x19x19xf32>) outs(%229 : tensor<2x2x2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      %290 = arith.maximumf %out, %in : f32
      linalg.yield %290 : f32
    } -> tensor<2x2x2x19xf32>
    %231 = tensor.empty() : tensor<2x2x2x19xf32>
    %232 = linalg.generic {indexing_maps = [#map11, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_4 : tensor<f32>) outs(%231 : tensor<2x2x2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19xf32>
    %233 = tensor.empty() : tensor<2x2x2x19xf32>
    %234 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%232, %230 : tensor<2x2x2x19xf32>, tensor<2x2x2x19xf32>) outs(%233 : tensor<2x2x2x19xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.maximumf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x2x2x19xf32>
    %235 = tensor.empty() : tensor<2x2x2x19x1xf32>
    %236 = linalg.generic {indexing_maps = [#map16, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%234 : tensor<2x2x2x19xf32>) outs(%235 : tensor<2x2x2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x1xf32>
    %237 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %238 = linalg.generic {indexing_maps = [#map17, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%236 : tensor<2x2x2x19x1xf32>) outs(%237 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x19xf32>
    %239 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %240 = linalg.generic {indexing_maps = [#map10, #map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%227, %238 : tensor<2x2x2x19x19xf32>, tensor<2x2x2x19x19xf32>) outs(%239 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.subf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x2x2x19x19xf32>
    %241 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %242 = linalg.generic {indexing_maps = [#map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%240 : tensor<2x2x2x19x19xf32>) outs(%241 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      %290 = math.exp %in : f32
      linalg.yield %290 : f32
    } -> tensor<2x2x2x19x19xf32>
    %243 = tensor.empty() : tensor<2x2x2x19xf32>
    %244 = linalg.fill ins(%cst_0 : f32) outs(%243 : tensor<2x2x2x19xf32>) -> tensor<2x2x2x19xf32>
    %245 = linalg.generic {indexing_maps = [#map10, #map16], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%242 : tensor<2x2x2x19x19xf32>) outs(%244 : tensor<2x2x2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      %290 = arith.addf %out, %in : f32
      linalg.yield %290 : f32
    } -> tensor<2x2x2x19xf32>
    %246 = tensor.empty() : tensor<2x2x2x19x1xf32>
    %247 = linalg.generic {indexing_maps = [#map16, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%245 : tensor<2x2x2x19xf32>) outs(%246 : tensor<2x2x2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x1xf32>
    %248 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %249 = linalg.generic {indexing_maps = [#map17, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%247 : tensor<2x2x2x19x1xf32>) outs(%248 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x19xf32>
    %250 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %251 = linalg.generic {indexing_maps = [#map10, #map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%242, %249 : tensor<2x2x2x19x19xf32>, tensor<2x2x2x19x19xf32>) outs(%250 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.divf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x2x2x19x19xf32>
    %252 = tensor.empty() : tensor<2x2x4x2x19xf32>
    %253 = linalg.fill ins(%cst_0 : f32) outs(%252 : tensor<2x2x4x2x19xf32>) -> tensor<2x2x4x2x19xf32>
    %254 = linalg.generic {indexing_maps = [#map18, #map19, #map8], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%extracted_slice_26, %251 : tensor<2x19x2x4xf32>, tensor<2x2x2x19x19xf32>) outs(%253 : tensor<2x2x4x2x19xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      %291 = arith.addf %out, %290 : f32
      linalg.yield %291 : f32
    } -> tensor<2x2x4x2x19xf32>
    %255 = tensor.empty() : tensor<2x2x19x2x4xf32>
    %256 = linalg.generic {indexing_maps = [#map20, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%254 : tensor<2x2x4x2x19xf32>) outs(%255 : tensor<2x2x19x2x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x19x2x4xf32>
    %257 = tensor.empty() : tensor<2x19x2x2x4xf32>
    %258 = linalg.generic {indexing_maps = [#map21, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%256 : tensor<2x2x19x2x4xf32>) outs(%257 : tensor<2x19x2x2x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x2x2x4xf32>
    %collapsed_32 = tensor.collapse_shape %258 [[0], [1], [2, 3, 4]] : tensor<2x19x2x2x4xf32> into tensor<2x19x16xf32>
    %extracted_slice_33 = tensor.extract_slice %arg2[1, 0, 0] [1, 16, 16] [1, 1, 1] : tensor<2x16x16xf32> to tensor<1x16x16xf32>
    %collapsed_34 = tensor.collapse_shape %extracted_slice_33 [[0, 1], [2]] : tensor<1x16x16xf32> into tensor<16x16xf32>
    %259 = tensor.empty() : tensor<2x19x16xf32>
    %260 = linalg.fill ins(%cst_0 : f32) outs(%259 : tensor<2x19x16xf32>) -> tensor<2x19x16xf32>
    %261 = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%collapsed_32, %collapsed_34 : tensor<2x19x16xf32>, tensor<16x16xf32>) outs(%260 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      %291 = arith.addf %out, %290 : f32
      linalg.yield %291 : f32
    } -> tensor<2x19x16xf32>
    %262 = tensor.empty() : tensor<2x19x16xf32>
    %263 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%261, %261 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%262 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %264 = tensor.empty() : tensor<2x19x16xf32>
    %265 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%263, %261 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%264 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %266 = tensor.empty() : tensor<2x19x16xf32>
    %267 = linalg.generic {indexing_maps = [#map23, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_3 : tensor<f32>) outs(%266 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %268 = tensor.empty() : tensor<2x19x16xf32>
    %269 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%267, %265 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%268 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %270 = tensor.empty() : tensor<2x19x16xf32>
    %271 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%261, %269 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%270 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.addf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %272 = tensor.empty() : tensor<2x19x16xf32>
    %273 = linalg.generic {indexing_maps = [#map23, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_2 : tensor<f32>) outs(%272 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %274 = tensor.empty() : tensor<2x19x16xf32>
    %275 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%273, %271 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%274 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %276 = tensor.empty() : tensor<2x19x16xf32>
    %277 = linalg.generic {indexing_maps = [#map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%275 : tensor<2x19x16xf32>) outs(%276 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %290 = math.tanh %in : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %278 = tensor.empty() : tensor<2x19x16xf32>
    %279 = linalg.generic {indexing_maps = [#map23, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_1 : tensor<f32>) outs(%278 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %280 = tensor.empty() : tensor<2x19x16xf32>
    %281 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%279, %277 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%280 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.addf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %282 = tensor.empty() : tensor<2x19x16xf32>
    %283 = linalg.generic {indexing_maps = [#map23, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_7 : tensor<f32>) outs(%282 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %284 = tensor.empty() : tensor<2x19x16xf32>
    %285 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%283, %281 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%284 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %286 = tensor.empty() : tensor<2x19x16xf32>
    %287 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%261, %285 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%286 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.mulf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    %288 = tensor.empty() : tensor<2x19x16xf32>
    %289 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%144, %287 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%288 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %290 = arith.addf %in, %in_35 : f32
      linalg.yield %290 : f32
    } -> tensor<2x19x16xf32>
    return %289 : tensor<2x19x16xf32>
  }
  func.func private @standardize(%arg0: tensor<2x19x16xf32>) -> tensor<2x19x16xf32> {
    %cst = arith.constant dense<9.99999974E-6> : tensor<f32>
    %cst_0 = arith.constant dense<0> : tensor<i32>
    %cst_1 = arith.constant dense<1.600000e+01> : tensor<f32>
    %cst_2 = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty() : tensor<2x19xf32>
    %1 = linalg.fill ins(%cst_2 : f32) outs(%0 : tensor<2x19xf32>) -> tensor<2x19xf32>
    %2 = linalg.generic {indexing_maps = [#map22, #map24], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0 : tensor<2x19x16xf32>) outs(%1 : tensor<2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      %39 = arith.addf %out, %in : f32
      linalg.yield %39 : f32
    } -> tensor<2x19xf32>
    %3 = tensor.empty() : tensor<2x19x1xf32>
    %4 = linalg.generic {indexing_maps = [#map24, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%2 : tensor<2x19xf32>) outs(%3 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x1xf32>
    %5 = tensor.empty() : tensor<2x19x1xf32>
    %6 = linalg.generic {indexing_maps = [#map23, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_1 : tensor<f32>) outs(%5 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x1xf32>
    %7 = tensor.empty() : tensor<2x19x1xf32>
    %8 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%4, %6 : tensor<2x19x1xf32>, tensor<2x19x1xf32>) outs(%7 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %39 = arith.divf %in, %in_3 : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x1xf32>
    %9 = tensor.empty() : tensor<2x19x16xf32>
    %10 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %arg0 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%9 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %39 = arith.mulf %in, %in_3 : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x16xf32>
    %11 = tensor.empty() : tensor<2x19xf32>
    %12 = linalg.fill ins(%cst_2 : f32) outs(%11 : tensor<2x19xf32>) -> tensor<2x19xf32>
    %13 = linalg.generic {indexing_maps = [#map22, #map24], iterator_types = ["parallel", "parallel", "reduction"]} ins(%10 : tensor<2x19x16xf32>) outs(%12 : tensor<2x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      %39 = arith.addf %out, %in : f32
      linalg.yield %39 : f32
    } -> tensor<2x19xf32>
    %14 = tensor.empty() : tensor<2x19x1xf32>
    %15 = linalg.generic {indexing_maps = [#map24, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%13 : tensor<2x19xf32>) outs(%14 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x1xf32>
    %16 = tensor.empty() : tensor<2x19x1xf32>
    %17 = linalg.generic {indexing_maps = [#map23, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_1 : tensor<f32>) outs(%16 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x1xf32>
    %18 = tensor.empty() : tensor<2x19x1xf32>
    %19 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%15, %17 : tensor<2x19x1xf32>, tensor<2x19x1xf32>) outs(%18 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %39 = arith.divf %in, %in_3 : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x1xf32>
    %20 = tensor.empty() : tensor<2x19x1xf32>
    %21 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%8, %8 : tensor<2x19x1xf32>, tensor<2x19x1xf32>) outs(%20 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %39 = arith.mulf %in, %in_3 : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x1xf32>
    %22 = tensor.empty() : tensor<2x19x1xf32>
    %23 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%19, %21 : tensor<2x19x1xf32>, tensor<2x19x1xf32>) outs(%22 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %39 = arith.subf %in, %in_3 : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x1xf32>
    %24 = call @clip(%23, %cst_0) : (tensor<2x19x1xf32>, tensor<i32>) -> tensor<2x19x1xf32>
    %25 = tensor.empty() : tensor<2x19x16xf32>
    %26 = linalg.generic {indexing_maps = [#map25, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%8 : tensor<2x19x1xf32>) outs(%25 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %27 = tensor.empty() : tensor<2x19x16xf32>
    %28 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %26 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%27 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %39 = arith.subf %in, %in_3 : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x16xf32>
    %29 = tensor.empty() : tensor<2x19x1xf32>
    %30 = linalg.generic {indexing_maps = [#map23, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst : tensor<f32>) outs(%29 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x1xf32>
    %31 = tensor.empty() : tensor<2x19x1xf32>
    %32 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%24, %30 : tensor<2x19x1xf32>, tensor<2x19x1xf32>) outs(%31 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %39 = arith.addf %in, %in_3 : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x1xf32>
    %33 = tensor.empty() : tensor<2x19x1xf32>
    %34 = linalg.generic {indexing_maps = [#map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%32 : tensor<2x19x1xf32>) outs(%33 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %39 = math.rsqrt %in : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x1xf32>
    %35 = tensor.empty() : tensor<2x19x16xf32>
    %36 = linalg.generic {indexing_maps = [#map25, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%34 : tensor<2x19x1xf32>) outs(%35 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x16xf32>
    %37 = tensor.empty() : tensor<2x19x16xf32>
    %38 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%28, %36 : tensor<2x19x16xf32>, tensor<2x19x16xf32>) outs(%37 : tensor<2x19x16xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %39 = arith.mulf %in, %in_3 : f32
      linalg.yield %39 : f32
    } -> tensor<2x19x16xf32>
    return %38 : tensor<2x19x16xf32>
  }
  func.func private @clip(%arg0: tensor<2x19x1xf32>, %arg1: tensor<i32>) -> tensor<2x19x1xf32> {
    %0 = tensor.empty() : tensor<f32>
    %1 = linalg.generic {indexing_maps = [#map26, #map26], iterator_types = []} ins(%arg1 : tensor<i32>) outs(%0 : tensor<f32>) {
    ^bb0(%in: i32, %out: f32):
      %6 = arith.sitofp %in : i32 to f32
      linalg.yield %6 : f32
    } -> tensor<f32>
    %2 = tensor.empty() : tensor<2x19x1xf32>
    %3 = linalg.generic {indexing_maps = [#map23, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1 : tensor<f32>) outs(%2 : tensor<2x19x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x19x1xf32>
    %4 = tensor.empty() : tensor<2x19x1xf32>
    %5 = linalg.generic {indexing_maps = [#map22, #map22, #map22], iterator_types = ["parallel", "parallel", "parallel"]} ins(%3, %arg0 : tensor<2x19x1xf32>, tensor<2x19x1xf32>) outs(%4 : tensor<2x19x1xf32>) {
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
    %1 = linalg.generic {indexing_maps = [#map13], iterator_types = ["parallel", "parallel"]} outs(%0 : tensor<19x19xi32>) {
    ^bb0(%out: i32):
      %14 = linalg.index 0 : index
      %15 = arith.index_cast %14 : index to i32
      linalg.yield %15 : i32
    } -> tensor<19x19xi32>
    %2 = tensor.empty() : tensor<19x19xi32>
    %3 = linalg.generic {indexing_maps = [#map12, #map13], iterator_types = ["parallel", "parallel"]} ins(%cst_0 : tensor<i32>) outs(%2 : tensor<19x19xi32>) {
    ^bb0(%in: i32, %out: i32):
      linalg.yield %in : i32
    } -> tensor<19x19xi32>
    %4 = tensor.empty() : tensor<19x19xi32>
    %5 = linalg.generic {indexing_maps = [#map13, #map13, #map13], iterator_types = ["parallel", "parallel"]} ins(%1, %3 : tensor<19x19xi32>, tensor<19x19xi32>) outs(%4 : tensor<19x19xi32>) {
    ^bb0(%in: i32, %in_1: i32, %out: i32):
      %14 = arith.addi %in, %in_1 : i32
      linalg.yield %14 : i32
    } -> tensor<19x19xi32>
    %6 = tensor.empty() : tensor<19x19xi32>
    %7 = linalg.generic {indexing_maps = [#map13], iterator_types = ["parallel", "parallel"]} outs(%6 : tensor<19x19xi32>) {
    ^bb0(%out: i32):
      %14 = linalg.index 1 : index
      %15 = arith.index_cast %14 : index to i32
      linalg.yield %15 : i32
    } -> tensor<19x19xi32>
    %8 = tensor.empty() : tensor<19x19xi1>
    %9 = linalg.generic {indexing_maps = [#map13, #map13, #map13], iterator_types = ["parallel", "parallel"]} ins(%5, %7 : tensor<19x19xi32>, tensor<19x19xi32>) outs(%8 : tensor<19x19xi1>) {
    ^bb0(%in: i32, %in_1: i32, %out: i1):
      %14 = arith.cmpi sge, %in, %in_1 : i32
      linalg.yield %14 : i1
    } -> tensor<19x19xi1>
    %10 = tensor.empty() : tensor<19x19xi1>
    %11 = linalg.generic {indexing_maps = [#map12, #map13], iterator_types = ["parallel", "parallel"]} ins(%cst : tensor<i1>) outs(%10 : tensor<19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<19x19xi1>
    %12 = tensor.empty() : tensor<19x19xi1>
    %13 = linalg.generic {indexing_maps = [#map13, #map13, #map13, #map13], iterator_types = ["parallel", "parallel"]} ins(%9, %arg0, %11 : tensor<19x19xi1>, tensor<19x19xi1>, tensor<19x19xi1>) outs(%12 : tensor<19x19xi1>) {
    ^bb0(%in: i1, %in_1: i1, %in_2: i1, %out: i1):
      %14 = arith.select %in, %in_1, %in_2 : i1
      linalg.yield %14 : i1
    } -> tensor<19x19xi1>
    return %13 : tensor<19x19xi1>
  }
  func.func private @_where(%arg0: tensor<2x2x19x19xi1>, %arg1: tensor<2x2x19x2x19xf32>, %arg2: tensor<f32>) -> tensor<2x2x2x19x19xf32> {
    %0 = tensor.empty() : tensor<2x2x19x19xf32>
    %1 = linalg.generic {indexing_maps = [#map11, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg2 : tensor<f32>) outs(%0 : tensor<2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x19x19xf32>
    %2 = tensor.empty() : tensor<2x2x2x19x19xi1>
    %3 = linalg.generic {indexing_maps = [#map27, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%arg0 : tensor<2x2x19x19xi1>) outs(%2 : tensor<2x2x2x19x19xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<2x2x2x19x19xi1>
    %4 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %5 = linalg.generic {indexing_maps = [#map27, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%1 : tensor<2x2x19x19xf32>) outs(%4 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x19xf32>
    %6 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %7 = linalg.generic {indexing_maps = [#map28, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%arg1 : tensor<2x2x19x2x19xf32>) outs(%6 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x19x19xf32>
    %8 = tensor.empty() : tensor<2x2x2x19x19xf32>
    %9 = linalg.generic {indexing_maps = [#map10, #map10, #map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%3, %7, %5 : tensor<2x2x2x19x19xi1>, tensor<2x2x2x19x19xf32>, tensor<2x2x2x19x19xf32>) outs(%8 : tensor<2x2x2x19x19xf32>) {
    ^bb0(%in: i1, %in_0: f32, %in_1: f32, %out: f32):
      %10 = arith.select %in, %in_0, %in_1 : f32
      linalg.yield %10 : f32
    } -> tensor<2x2x2x19x19xf32>
    return %9 : tensor<2x2x2x19x19xf32>
  }
}

