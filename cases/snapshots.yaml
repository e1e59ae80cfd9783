# What the compiler prints between its stages. `tensorcert run cases/snapshots.yaml --bless` rewrites the snapshots.
# A tiled matmul's `kernels` stage and source depend on the machine's vector width, so none is recorded here.
version: 1
cases:
  - name: two_sines_share_one_kernel
    inputs:
      x: {shape: [87, 87]}
      y: {shape: [87, 87]}
    model: |
      first = torch.mm(x.sin(), y)
      return torch.mm(first, first.sin())
    compile: {fuse_epilogues: false}
    expect:
      graph:
        plan: |
          m0 = input x
          m1 = input y
          m2 = allocate 30276 bytes
          launch kernel0(m0, m2)
          m3 = allocate 30276 bytes
          library matmul m3 by [87, 1] = m2 by [87, 1] times m1 by [87, 1]
          free m2
          m4 = allocate 30276 bytes
          launch kernel0(m3, m4)
          m5 = allocate 30276 bytes
          library matmul m5 by [87, 1] = m3 by [87, 1] times m4 by [87, 1]
          free m4
          free m3
          return float32[87, 87] in m5 by [87, 1]
      code:
        cpu: |
          CHECK-COUNT-1: sinf(
          CHECK-COUNT-1: void kernel{{[0-9]+}}(
          CHECK-NOT: sinf(

  - name: epilogue_with_the_product_returned
    inputs: &operands
      a: {shape: [48, 32]}
      b: {shape: [32, 40]}
      gain: {shape: [48, 1]}
      bias: {shape: [40]}
    model: |
      product = a @ b
      scaled = product * gain + bias
      return product, scaled, product + scaled
    expect:
      graph:
        epilogues: |
          epilogue of %4: float32[48, 40] = matmul(%0, %1)
            read %2 = input[gain] at [i0, 0] by strides [1, 0]
            read %3 = input[bias] at [i1] by strides [0, 1]
            %5: float32[48, 40] = expand(%2)
            %6: float32[48, 40] = mul(%4, %5)
            %7: float32[1, 40] = reshape(%3)
            %8: float32[48, 40] = expand(%7)
            %9: float32[48, 40] = add(%6, %8)
            %10: float32[48, 40] = add(%4, %9)
            write %4 by strides [40, 1]
            write %9 by strides [40, 1]
            write %10 by strides [40, 1]
        plan: |
          m0 = input a
          m1 = input b
          m2 = input gain
          m3 = input bias
          m4 = allocate 7680 bytes
          m5 = allocate 7680 bytes
          m6 = allocate 7680 bytes
          launch kernel0(m0, m1, m4, m2, m3, m5, m6)
          return float32[48, 40] in m4 by [40, 1]
          return float32[48, 40] in m5 by [40, 1]
          return float32[48, 40] in m6 by [40, 1]

  - name: epilogue_without_the_product
    about: The product is not among the writes, and the plan has no buffer for it.
    inputs: *operands
    model: |
      product = a @ b
      scaled = product * gain + bias
      return scaled, product + scaled
    expect:
      graph:
        epilogues: |
          epilogue of %4: float32[48, 40] = matmul(%0, %1)
            read %2 = input[gain] at [i0, 0] by strides [1, 0]
            read %3 = input[bias] at [i1] by strides [0, 1]
            %5: float32[48, 40] = expand(%2)
            %6: float32[48, 40] = mul(%4, %5)
            %7: float32[1, 40] = reshape(%3)
            %8: float32[48, 40] = expand(%7)
            %9: float32[48, 40] = add(%6, %8)
            %10: float32[48, 40] = add(%4, %9)
            write %9 by strides [40, 1]
            write %10 by strides [40, 1]
        plan: |
          m0 = input a
          m1 = input b
          m2 = input gain
          m3 = input bias
          m4 = allocate 7680 bytes
          m5 = allocate 7680 bytes
          launch kernel0(m0, m1, m2, m3, m4, m5)
          return float32[48, 40] in m4 by [40, 1]
          return float32[48, 40] in m5 by [40, 1]

  - name: refusal_of_a_permuted_read
    inputs:
      a: {shape: [6, 6, 32]}
      b: {shape: [6, 32, 40]}
    model: |
      product = a @ b
      return product + product.permute(1, 0, 2)
    expect:
      graph:
        epilogues: |
          refused for %2: %4 reads %2 at [i1, i0, i2] by strides [40, 240, 1], but the product comes by strides [240, 40, 1]

  - name: row_update
    inputs:
      cache: {shape: [64, 16]}
      row: {shape: [16]}
    model: |
      cache[3] = row * 2
      return cache.sum(0)
    expect:
      graph:
        functional: |
          %0: float32[64, 16] = input[cache]
          %1: float32[16] = input[row]
          %2: float32[16] = full[2.0]
          %3: float32[16] = mul(%1, %2)
          %4: float32[1, 16] = reshape(%3)
          %5: float32[64, 16] = overwrite[slice[dim 0, from 3, step 1]](%0, %4)
          %6: float32[1, 16] = reduce_sum[0](%5)
          %7: float32[16] = reshape(%6)
          copy %5 back to cache
          return %7
        reinplace: |
          %0: float32[64, 16] = input[cache]
          %1: float32[16] = input[row]
          %2: float32[16] = full[2.0]
          %3: float32[16] = mul(%1, %2)
          %4: float32[1, 16] = reshape(%3)
          %5: float32[64, 16] = overwrite[slice[dim 0, from 3, step 1]](%0, %4), in place of %0
          %6: float32[1, 16] = reduce_sum[0](%5)
          %7: float32[16] = reshape(%6)
          return %7
        plan: |
          m0 = input cache
          m1 = input row
          launch kernel0(m1, m0)
          m2 = allocate 64 bytes
          launch kernel1(m0, m2)
          return float32[16] in m2 by [1]

  - name: folding_keeps_an_int8_weight
    about: The scale's exponential is folded, and the weight is still int8 afterwards.
    inputs:
      x: {shape: [5, 40]}
    constants:
      weight: {shape: [24, 40], dtype: int8}
      log_scale: {shape: [24, 1]}
    model: return F.linear(x, weight.float() * log_scale.exp())
    expect:
      graph:
        fold_constants: |
          folded:
            %0: float32[24, 1] = constant[log_scale]
            %1: float32[24, 1] = exp(%0)
            return %1
          %0: float32[5, 40] = input[x]
          %1: int8[24, 40] = constant[weight]
          %2: float32[24, 40] = cast(%1)
          %3: float32[24, 1] = constant[folded 0]
          %4: float32[24, 40] = expand(%3)
          %5: float32[24, 40] = mul(%2, %4)
          %6: float32[40, 24] = permute[1, 0](%5)
          %7: float32[5, 24] = int8_matmul(%0, %6)
          return %7
