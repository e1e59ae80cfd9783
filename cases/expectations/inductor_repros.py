"""Shows each entry of torch-inductor.yaml with PyTorch alone. Name the repros to run, or none for all."""

import math
import sys
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F


def filled(value: float, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """Long enough for a vectorized loop."""
    return torch.full([64], value, dtype=dtype)


def assign(x: torch.Tensor) -> torch.Tensor:
    x[[0]] = -1e9
    return x


def mask_windows(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    x.unfold(0, 2, 3).mul_(y)
    return x[2]


def pooled(x: torch.Tensor) -> torch.Tensor:
    return F.avg_pool2d(x, 2, ceil_mode=True)


# Each is a function and its arguments. Where the first requires a gradient, that is shown.
REPROS: dict[str, tuple[Any, ...]] = {
    "atanh": (torch.atanh, filled(1e-4)),
    "atanh_of_zero": (torch.atanh, filled(-0.0)),
    "erf": (torch.erf, filled(1e-6)),
    "remainder": (torch.remainder, filled(32.0), filled(3e-6)),
    "remainder_of_zero": (torch.remainder, filled(-3.0), filled(1.5)),
    "remainder_by_infinity": (torch.remainder, filled(1.0), filled(math.inf)),
    "dropped_cast": (lambda x: x.bfloat16().float() * 3, filled(0.3)),
    "pooling_gradient": (pooled, torch.ones(1, 1, 1, 3, requires_grad=True)),
    "any_over_no_dims": (lambda x: x.any(()), torch.tensor([True, False])),
    "int8_minimum": (lambda x: x.amin(-1), torch.full([2, 67], 119, dtype=torch.int8)),
    "power_overflow": (lambda x: x**300, filled(2, torch.int8)),
    "int_of_infinity": (lambda x: x * int(x.sum() / 0), filled(1.0)),
    "assignment_overflow": (assign, filled(1.0, torch.float16)),
    "unfolded_bools": (mask_windows, torch.ones(4, 4, dtype=torch.bool), torch.tensor(True)),
    "int8_absolute": (lambda x, y: x.maximum(y.abs_()), torch.ones(1).char(), torch.ones(()).char()),
    "added_bools": (lambda x: (x + x).min(-1).values, torch.ones(2, dtype=torch.bool)),
    "flat_softshrink": (lambda x: F.softshrink(x) * math.inf, filled(0.2).requires_grad_()),
    "unrounded_0d_operand": (
        lambda x, limit, tiny: torch.cat([x == limit, x.half().logical_and(tiny)]),
        torch.tensor([0.3], dtype=torch.bfloat16),
        torch.tensor(0.3),
        torch.tensor(1e-20),
    ),
}


def shown(function: Callable[..., torch.Tensor], arguments: list[torch.Tensor]) -> str:
    arguments = [argument.detach().clone().requires_grad_(argument.requires_grad) for argument in arguments]
    try:
        result = function(*arguments)
    except Exception as error:
        return f"{type(error).__name__}: {str(error).splitlines()[0]}"
    if arguments[0].requires_grad:
        (result,) = torch.autograd.grad(result.sum(), arguments[0])
    return f"{result.flatten()[:3].tolist()} of shape {list(result.shape)}"


def recompiles() -> None:
    compiled = torch.compile(lambda x: x.sum(), dynamic=True)
    before = torch._dynamo.utils.counters["stats"]["unique_graphs"]
    for size in (7, 9000):
        compiled(torch.ones(size))
    print(f"recompiles\n  graphs for two sizes: {torch._dynamo.utils.counters['stats']['unique_graphs'] - before}")


def aliased_input() -> None:
    x = torch.ones(4)
    torch.compile(lambda x: x * 1.0)(x).zero_()
    print(f"aliased_input\n  x after a write to x * 1.0: {x.tolist()}, and in eager {[1.0] * 4}")


def overlapping_inputs() -> None:
    def model(base: torch.Tensor, tail: torch.Tensor) -> torch.Tensor:
        base.add_(100)
        return tail[0]

    base = torch.arange(6.0).reshape(3, 2)
    print(f"overlapping_inputs\n  {torch.compile(model)(base, base[1:]).tolist()}, and in eager {[102.0, 103.0]}")


def autocast_switched_off() -> None:
    def model(h: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", enabled=False):
            return h @ w.T

    h, w = torch.full([1, 4], 1.001), torch.ones(4, 4, requires_grad=True)
    with torch.autocast("cpu"):
        y = torch.compile(model)(h, w)
    (gradient,) = torch.autograd.grad(y.sum(), w)
    print(f"autocast_switched_off\n  the gradient is {gradient[0, 0]:.4f}, and in eager 1.0010")


def aliased_dropout() -> None:
    x = torch.ones(4)
    torch.compile(lambda x: torch.ops.aten.native_dropout(x, 0.5, False))(x)[0].zero_()
    print(f"aliased_dropout\n  x after a write to its dropout: {x.tolist()}, and in eager {[1.0] * 4}")


def changing_float() -> None:
    def function(x: torch.Tensor, s: float) -> torch.Tensor:
        return F.rms_norm(x * s, (4,), eps=s + 1e-3)

    compiled, x = torch.compile(function), torch.ones(4, 4)
    print("changing_float")
    for s in (0.5, 1.0, 2.0, 4.0):
        print(f"  at {s}: eager {function(x, s)[0, 0]:.4f}, Inductor {compiled(x, s)[0, 0]:.4f}")


def lesser_of_two_types() -> None:
    def function(x: torch.Tensor) -> torch.Tensor:
        return x * min(x.size(0), 2.5)

    x = torch.ones(2, dtype=torch.int32)
    compiled = torch.compile(function, dynamic=True)
    print(f"lesser_of_two_types\n  eager {function(x).dtype}, Inductor {compiled(x).dtype}")


# These take more than one plain call.
SCRIPTS = {
    script.__name__: script
    for script in (
        recompiles,
        aliased_input,
        overlapping_inputs,
        autocast_switched_off,
        aliased_dropout,
        changing_float,
        lesser_of_two_types,
    )
}


def main() -> None:
    for name in sys.argv[1:] or [*REPROS, *SCRIPTS]:
        if name in SCRIPTS:
            SCRIPTS[name]()
            continue
        function, *arguments = REPROS[name]
        compiled = torch.compile(function, fullgraph=True)
        print(f"{name}\n  eager:    {shown(function, arguments)}\n  Inductor: {shown(compiled, arguments)}")


if __name__ == "__main__":
    main()
