# Random numbers. The first models hand their draws to the verdict. The later ones also test their own draws, which
# a bundle cannot do. A right device misses a bound of seven standard deviations with a chance of 3e-12.
version: 1
x-holds: &holds {outputs: [{values: [true, true, true, true, true], dtype: bool}]}
cases:
  - name: draws
    tags: [smoke]
    matrix:
      call:
        - torch.rand(x.shape)
        - torch.rand_like(x)
        - x.clone().uniform_(-1, 3)
        - torch.randn(x.shape)
        - torch.randn_like(x)
        - x.clone().normal_(3, 2)
        - torch.randint(3, 13, x.shape)
        - torch.randint_like(x, 10)
        - torch.randperm(x.numel())
        - (x / 5).bernoulli()
        - x.clone().bernoulli_(0.1)
        - F.dropout(x, 0.5)
        - F.dropout(x.clone(), 0.1, inplace=True)
        - aten.native_dropout(x, 0.75, True)
    inputs: {x: {shape: [32, 50], fill: positive}}
    model: return $call

  - name: fused_with_arithmetic
    matrix:
      call: ["r + F.dropout(x, 0.5)", x + torch.randn_like(x), "torch.where(torch.rand_like(x) < 0.3, x, r)", "F.dropout(x @ r.T, 0.1).softmax(-1)"]
      dtype: [bfloat16, float32]
    inputs: {x: {shape: [32, 50], fill: positive, dtype: $dtype}, r: {shape: [32, 50], dtype: $dtype}}
    model: return $call

  - name: beside_results_that_no_draw_reaches
    inputs: {x: {shape: [32, 50]}}
    model: return x.sin(), torch.cat([x.exp(), F.dropout(x, 0.5)])

  - name: draws_that_depend_on_draws
    inputs: {x: {shape: [32, 50], grad: true}}
    constants: {w: {shape: [50, 50]}}
    model: return F.dropout(F.linear(F.dropout(x, 0.2), w).relu(), 0.5), torch.rand_like(x).bernoulli()

  - name: one_draw_for_all
    inputs: {x: {shape: [64]}}
    model: return x / torch.randn(1), x.index_fill(0, torch.randint(64, (1,)), 0)

  - name: uniform
    tags: [smoke]
    matrix:
      call: ["torch.rand(x.shape, dtype=x.dtype)", torch.rand_like(x), "(x.clone().uniform_(-1, 3).float() + 1) / 4.0001"]
      dtype: floats
    inputs: {x: {shape: [100, 100], dtype: $dtype}}
    model: |
      a, b = ($call).float() - 0.5, ($call).float() - 0.5
      moments = a.mean().abs() < 0.025, (a.var() - 1 / 12).abs() < 0.006
      unrelated = torch.stack([a * b, a * a.roll(1, 0), a * a.roll(1, 1)]).mean((1, 2)).abs().max() < 0.006
      return torch.stack([a.min() >= -0.5, a.max() <= 0.5, *moments, unrelated])
    expect: *holds

  - name: never_one
    about: A draw in float32 that is rounded to a half type would be.
    matrix: {dtype: [float16, bfloat16]}
    model: return torch.rand(50000, dtype=torch.$dtype).max() < 1
    expect: {outputs: [{values: true}]}

  - name: normal
    tags: [smoke]
    matrix:
      call: ["torch.randn(x.shape, dtype=x.dtype)", torch.randn_like(x), "(x.clone().normal_(3, 2) - 3) / 2"]
      dtype: floats
    inputs: {x: {shape: [100, 100], dtype: $dtype}}
    model: |
      a, b = ($call).float(), ($call).float()
      moments = a.mean().abs() < 0.07, (a.var() - 1).abs() < 0.1, ((a ** 4).mean() - 3).abs() < 0.8
      unrelated = torch.stack([a * b, a * a.roll(1, 0), a * a.roll(1, 1)]).mean((1, 2)).abs().max() < 0.07
      return torch.stack([*moments, a.abs().max() > 2.8, unrelated])
    expect: *holds

  - name: integers
    matrix: {call: ["torch.randint(3, 13, x.shape, dtype=x.dtype)", "torch.randint_like(x, 10) + 3"], dtype: [uint8, int32, int64, float32]}
    inputs: {x: {shape: [10000], dtype: $dtype}}
    model: |
      a = $call
      counts = (a[:, None] == torch.arange(3, 13)).sum(0)
      return torch.stack([a.min() == 3, a.max() == 12, counts.min() > 790, counts.max() < 1210, counts.sum() == 10000])
    expect: *holds

  - name: permutation
    tags: [smoke]
    matrix: {dtype: [int16, int64, float32]}
    model: |
      a, b, ordered = torch.randperm(300, dtype=torch.$dtype), torch.randperm(300), torch.arange(300)
      is_whole = (a.sort().values == ordered).all()
      moves = (a == ordered).sum() < 16, (a == b).sum() < 16, (a.diff() > 0).sum() > 110, (a.diff() > 0).sum() < 190
      return torch.stack([is_whole, *moves])
    expect: *holds

  - name: bernoulli
    matrix: {dtype: [float16, float32]}
    inputs: {p: {shape: [4, 1], dtype: $dtype, values: [0, 0.25, 0.75, 1]}}
    model: |
      drawn = p.expand(4, 10000).bernoulli().float()
      shares = drawn.mean(1)
      fits = (shares[1:3] - p[1:3, 0]).abs().max() < 0.031, (drawn[0].bernoulli_(0.1).mean() - 0.1).abs() < 0.021
      return torch.stack([shares[0] == 0, shares[3] == 1, (drawn * drawn == drawn).all(), *fits])
    expect: *holds

  - name: dropout
    tags: [smoke]
    matrix: {call: ["F.dropout(x, 0.75)", "F.dropout(x.clone(), 0.75, inplace=True)", "aten.native_dropout(x, 0.75, True)[0]"], dtype: floats}
    inputs: {x: {shape: [100, 100], dtype: $dtype, fill: positive, layout: transposed}}
    model: |
      a, b = $call, $call
      kept, both = (a != 0).float(), ((a != 0) & (b != 0)).float()
      shares = (kept.mean() - 0.25).abs() < 0.031, (both.mean() - 0.0625).abs() < 0.017
      return torch.stack([((a == 0) | (a == x * 4)).all(), *shares, kept.mean(0).max() < 0.7, kept.mean(1).max() < 0.7])
    expect: *holds

  - name: dropout_gives_its_mask_and_gradient
    about: Kept and dropped elements together are all, whichever they are.
    tags: [partly-degenerate]
    inputs: {x: {shape: [300], grad: true}}
    model: |
      y, kept = aten.native_dropout(x, 0.5, True)
      return y + 2 * x * ~kept, F.dropout(x, 1.0), aten.native_dropout(x, 0.5, False)

  - name: dtypes
    inputs: {x: {shape: [3]}}
    model: |
      half, short = torch.float16, torch.int16
      return (torch.rand(3, dtype=half).fill_(1), torch.randn(3, dtype=half).fill_(1), torch.rand_like(x, dtype=half).fill_(1),
              torch.randn_like(x, dtype=half).fill_(1), torch.randint(5, (3,), dtype=short).fill_(1),
              torch.randint_like(x, 5, dtype=short).fill_(1), torch.randperm(3, dtype=short).fill_(1))
