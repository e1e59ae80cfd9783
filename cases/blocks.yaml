# Blocks of real models, where operators meet in fused kernels.
version: 1
x-dtypes: &dtypes {dtype: [float16, bfloat16, float32]}
cases:
  - name: attention_with_a_kv_cache
    tags: [smoke]
    matrix: *dtypes
    dims: {tokens: {min: 1, max: 8}}
    inputs:
      x: {shape: [2, tokens, 32], dtype: $dtype}
      start: {scalar: 0}
      keys: &cache {shape: [2, 2, 12, 8], dtype: $dtype, fill: zeros, persist: true}
      values: *cache
    constants: {qkv: {shape: [64, 32], dtype: $dtype, range: [-0.25, 0.25]}}
    steps:
      - run: {dims: {tokens: 5}}
      - run: {dims: {tokens: 1}, inputs: {start: {scalar: 5}}}
      - run: {dims: {tokens: 3}, inputs: {start: {scalar: 6}}}
    model: |
      q, k, v = F.linear(x, qkv).unflatten(-1, (8, 8)).transpose(1, 2).split([4, 2, 2], 1)
      places = torch.arange(x.shape[1]) + start
      keys.index_copy_(2, places, k)
      values.index_copy_(2, places, v)
      visible = torch.arange(12) <= places[:, None]
      return F.scaled_dot_product_attention(q, keys, values, visible, enable_gqa=True).transpose(1, 2).flatten(2)

  - name: rotary_embedding
    tags: [smoke]
    matrix: *dtypes
    dims: {tokens: {sizes: [1, 7, 130]}}
    inputs: {x: {shape: [2, 3, tokens, 16], dtype: $dtype}}
    model: |
      angles = torch.outer(torch.arange(x.shape[2]).float(), 10000 ** (-torch.arange(8) / 8))
      first, second = x.float().chunk(2, -1)
      halves = torch.cat([first * angles.cos() - second * angles.sin(), second * angles.cos() + first * angles.sin()], -1)
      pairs = torch.view_as_complex(x.float().unflatten(-1, (8, 2))) * torch.complex(angles.cos(), angles.sin())
      return halves.to(x.dtype), torch.view_as_real(pairs).flatten(-2).to(x.dtype)

  - name: gated_mlp
    tags: [smoke]
    matrix: {gate: [silu, gelu], <<: *dtypes}
    dims: {tokens: {sizes: [1, 17]}}
    inputs: {x: {shape: [tokens, 48], dtype: $dtype}}
    constants:
      scale: {shape: [48], dtype: $dtype, range: [0.5, 1.5]}
      up: {shape: [160, 48], dtype: $dtype, range: [-0.2, 0.2]}
      down: {shape: [48, 80], dtype: $dtype, range: [-0.1, 0.1]}
    model: |
      gate, value = F.linear(F.rms_norm(x, [48], scale), up).chunk(2, -1)
      return x + F.linear(F.$gate(gate) * value, down)

  - name: expert_routing
    tags: [smoke]
    matrix: {dtype: [float32, float64]}
    inputs: {x: {shape: [21, 16], dtype: $dtype, grad: true}}
    constants: {router: {shape: [6, 16], dtype: $dtype, grad: true}, experts: {shape: [6, 16, 16], dtype: $dtype, grad: true}}
    model: |
      weights, chosen = F.linear(x, router).topk(2)
      order = chosen.flatten().argsort(stable=True)
      tokens = order // 2
      outputs = torch.bmm(x[tokens, None], experts[chosen.flatten()[order]])[:, 0]
      mixed = torch.zeros_like(x).index_add(0, tokens, outputs * weights.softmax(-1).flatten()[order, None])
      return mixed, F.one_hot(chosen, 6).sum((0, 1))

  - name: residual_convolution
    tags: [smoke]
    matrix: {layout: [contiguous, channels_last], <<: *dtypes}
    inputs: {x: {shape: [2, 8, 13, 13], dtype: $dtype, layout: $layout}}
    constants:
      first: &filters {shape: [8, 8, 3, 3], dtype: $dtype, range: [-0.15, 0.15]}
      second: *filters
      mean: {shape: [8], dtype: $dtype}
      variance: {shape: [8], dtype: $dtype, fill: positive}
    model: |
      y = F.batch_norm(F.conv2d(x, first, padding=1), mean, variance).relu_()
      y = F.batch_norm(F.conv2d(y, second, padding=1), mean, variance)
      y += x
      pooled = F.max_pool2d(y.relu_(), 3, 2, 1)
      return pooled, F.adaptive_avg_pool2d(pooled, 1).flatten(1)

  - name: training_step
    about: The gradients of a classifier, and beside them an AdamW update by those of the step before.
    tags: [smoke]
    matrix: {dtype: [float32, float64]}
    inputs:
      tokens: {shape: [9, 5], dtype: int64, range: [0, 30]}
      labels: {shape: [9], dtype: int64, range: [0, 4]}
      table: {shape: [30, 12], dtype: $dtype, grad: true}
      head: {shape: [4, 12], dtype: $dtype, grad: true}
      earlier: {shape: [4, 12], dtype: $dtype}
      momentum: {shape: [4, 12], dtype: $dtype}
      energy: {shape: [4, 12], dtype: $dtype, fill: positive}
    model: |
      with torch.no_grad():
          momentum.lerp_(earlier, 0.1)
          energy.mul_(0.999).addcmul_(earlier, earlier, value=0.001)
          head.mul_(0.99).addcdiv_(momentum, energy.sqrt() + 1e-8, value=-0.01)
      features = F.layer_norm(F.gelu(F.embedding(tokens, table)).mean(1), [12])
      return F.cross_entropy(F.linear(features, head), labels, label_smoothing=0.1)
