# Loss functions, and distances.
version: 1
x-elementwise: &elementwise
  - F.mse_loss(x, y, reduction=how)
  - F.l1_loss(x, y, reduction=how)
  - F.smooth_l1_loss(x, y, beta=0.5, reduction=how)
  - F.huber_loss(x, y, delta=1.5, reduction=how)
  - F.binary_cross_entropy(p, q, w, reduction=how)
  - F.binary_cross_entropy_with_logits(x, q, w, pos_weight=w, reduction=how)
  - F.kl_div(x, q, reduction=how)
  - F.kl_div(x, y, log_target=True, reduction=how)
  - F.soft_margin_loss(x, signs, reduction=how)
  - F.margin_ranking_loss(x, y, signs, 0.5, reduction=how)
  - F.hinge_embedding_loss(x, signs, 0.5, reduction=how)
x-classes: &classes
  - F.cross_entropy(x, t, reduction=how)
  - F.cross_entropy(x, t, w, ignore_index=3, reduction=how)
  - F.cross_entropy(x, t, w, label_smoothing=0.25, reduction=how)
  - F.cross_entropy(x, q, w, label_smoothing=0.25, reduction=how)
  - F.cross_entropy(x.T[None], t[None], ignore_index=3, reduction=how)
  - F.nll_loss(x, t, reduction=how)
  - F.nll_loss(x, t, w, ignore_index=3, reduction=how)
x-distances: &distances
  ["F.cosine_similarity(x, y, -1)", "F.cosine_similarity(x, y[0], 0, 5)", "F.pairwise_distance(x, y)",
   "F.pairwise_distance(x, y, 1, 0.25, True)"]
x-between-rows: &between_rows
  ["torch.cdist(x, y)", "torch.cdist(x[None], y.view(5, 7, 19), 1)", "aten._cdist_forward(x, y, 3, None)",
   "torch.cdist(x, y, math.inf)", "F.pdist(x, 1)", "aten._pdist_forward(x.contiguous(), 3)", "F.pdist(x)"]
cases:
  - name: elementwise
    tags: [depth]
    matrix:
      loss: *elementwise
      dtype: floats
      reduction, fill: [[none, random], [none, scales], [none, specials], [mean, random], [sum, random]]
      exclude: [{loss: ["F.kl_div(x, y, log_target=True, reduction=how)", "F.soft_margin_loss(x, signs, reduction=how)"], fill: [scales]}]
    inputs:
      x: {shape: [19, 67], dtype: $dtype, fill: $fill}
      y: {shape: [19, 67], dtype: $dtype}
      p: {shape: [19, 67], dtype: $dtype, range: [0, 1]}
      q: {shape: [19, 67], dtype: $dtype, range: [0, 1]}
      w: {shape: [67], dtype: $dtype, fill: positive}
    model: |
      signs = torch.where(q > 0.5, 1, -1).to(x.dtype)
      how = "$reduction"
      return $loss

  - name: gradient_of_elementwise
    tags: [smoke]
    matrix: {loss: *elementwise, reduction: [none, mean]}
    inputs:
      x: &tracked {shape: [7, 19], layout: strided, grad: true}
      y: *tracked
      p: &chance {shape: [7, 19], layout: strided, range: [0.05, 0.95], grad: true}
      q: *chance
      w: {shape: [19], layout: strided, fill: positive}
      signs: {shape: [7, 19], layout: strided, fill: ties}
    model: |
      signs.copy_(torch.where(signs > 0, 1, -1))
      how = "$reduction"
      return $loss

  - name: infinite_errors
    tags: [depth]
    matrix: {loss: [mse_loss, l1_loss, huber_loss, smooth_l1_loss, soft_margin_loss], dtype: floats}
    inputs: {x: {shape: [3, 1], dtype: $dtype, values: [.inf, -.inf, 1]}, y: {dtype: $dtype, values: [.inf, -.inf, 0, 1]}}
    model: return F.$loss(*torch.broadcast_tensors(x, y), reduction="none")

  - name: certainty
    about: The logarithms of binary cross entropy stop at -100, and a target of 0 adds nothing to the divergence.
    inputs: {p: {shape: [3, 1], values: [0, 0.5, 1]}, q: {values: [0, 0.25, 1]}}
    model: |
      p, q = torch.broadcast_tensors(p, q)
      return F.binary_cross_entropy(p, q, reduction="none"), F.kl_div(p, q, reduction="batchmean")

  - name: classes
    tags: [depth]
    matrix:
      loss: *classes
      dtype: floats
      reduction, fill: [[none, random], [none, scales], [none, specials], [mean, random], [sum, negative]]
    inputs:
      x: {shape: [67, 19], dtype: $dtype, fill: $fill}
      t: {shape: [67], dtype: int64, range: [0, 19]}
      q: {shape: [67, 19], dtype: $dtype, range: [0.01, 0.1]}
      w: {shape: [19], dtype: $dtype, fill: positive}
    model: |
      how = "$reduction"
      return $loss

  - name: gradient_of_classes
    tags: [smoke]
    matrix: {loss: *classes, reduction: [none, mean]}
    inputs:
      x: {shape: [19, 7], layout: strided, grad: true}
      t: {shape: [19], dtype: int64, range: [0, 7], layout: strided}
      q: {shape: [19, 7], range: [0, 0.3], layout: strided, grad: true}
      w: {shape: [7], fill: positive, layout: strided}
    model: |
      how = "$reduction"
      return $loss

  - name: one_sample_and_all_ignored
    tags: [partly-degenerate]
    inputs: {x: {shape: [5, 7]}, t: {shape: [5], dtype: int64, fill: 2}}
    model: |
      return (F.cross_entropy(x[0], t[0]), F.cross_entropy(x, t, ignore_index=2), F.nll_loss(x, t, ignore_index=2, reduction="sum"),
              F.mse_loss(x[:0], x[:0]))

  - name: special_values_at_the_target
    matrix: {dtype: floats}
    inputs: {x: {dtype: $dtype, values: [[.nan, 1], [2, -.inf], [3, .nan]]}, t: {dtype: int64, values: [0, 1, 0]}}
    model: return F.nll_loss(x, t, reduction="none")

  - name: distances
    tags: [depth]
    matrix: {call: *distances, dtype: floats, fill: [random, scales, specials]}
    inputs: {x: {shape: [19, 67], dtype: $dtype, fill: $fill}, y: {shape: [19, 67], dtype: $dtype}}
    model: return $call

  - name: distances_between_rows
    tags: [depth]
    matrix:
      call: *between_rows
      dtype: [float32, float64]
      fill: [random, scales, specials]
      # Whether eager's maximum keeps a NaN depends on where it stands.
      exclude: [{call: "torch.cdist(x, y, math.inf)", fill: specials}]
    inputs: {x: {shape: [47, 19], dtype: $dtype, fill: $fill}, y: {shape: [35, 19], dtype: $dtype}}
    model: return $call

  - name: gradient_of_distances
    tags: [smoke]
    matrix: {call: *distances}
    inputs: {x: *tracked, y: *tracked}
    model: return $call

  - name: gradient_of_distances_between_rows
    tags: [smoke]
    matrix: {call: *between_rows}
    inputs: {x: *tracked, y: {shape: [35, 19], layout: strided, grad: true}}
    model: return $call
