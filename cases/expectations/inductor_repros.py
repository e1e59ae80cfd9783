"""Shows each entry of torch-inductor.yaml with PyTorch alone. Name the repros to run, or none for all."""

import sys
from collections.abc import Callable

import torch

Repro = tuple[Callable[..., torch.Tensor], list[torch.Tensor]]

REPROS: dict[str, Repro] = {
    "atanh": (torch.atanh, [torch.full([16], 1e-4)]),
}


def main() -> None:
    torch.set_printoptions(precision=9, sci_mode=True)
    for name in sys.argv[1:] or REPROS:
        function, inputs = REPROS[name]
        eager, compiled = (run(*inputs).flatten()[:4] for run in (function, torch.compile(function)))
        print(f"{name}\n  eager:    {eager}\n  Inductor: {compiled}")


if __name__ == "__main__":
    main()
