"""A model as a pure function of dense tensors, and as the `ExportedProgram` of one."""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import make_fx

from .functions import Model, flattened

Function = Callable[..., Any]


def dense(tensor: torch.Tensor) -> torch.Tensor:
    """Itself, if it is row-major from the start of its storage."""
    is_dense = tensor.is_contiguous() and tensor.storage_offset() == 0
    return tensor.detach() if is_dense else tensor.detach().clone(memory_format=torch.contiguous_format)


def without_writes(function: Function, inputs: list[Any], written: list[int]) -> Function:
    """It takes the tensors among `inputs` and then the constants. After the outputs, it returns the written inputs."""
    numbers = {at: value for at, value in enumerate(inputs) if not isinstance(value, torch.Tensor)}

    def pure(*given: torch.Tensor) -> tuple[torch.Tensor, ...]:
        arguments: list[Any] = list(given)
        for at, value in numbers.items():
            arguments.insert(at, value)
        for at in written:
            arguments[at] = arguments[at].clone()
        # A model may reshape its own tensor in place, which leaves the caller's as it is.
        results = [arguments[at].view_as(arguments[at]) if at < len(inputs) else None for at in written]
        outputs = [output.resolve_conj().resolve_neg() for output in flattened(function(*arguments))]
        return (*outputs, *(result for result in results if result is not None))

    return pure


def backward_graph(pure: Function, examples: list[torch.Tensor], tracked: list[int], live: list[int]) -> Function:
    """It takes a cotangent for each of the outputs at the positions `live`, and then what `pure` takes.

    It computes those outputs again, and returns the gradients of the arguments at the positions `tracked`.
    """

    def gradients(*given: torch.Tensor) -> tuple[torch.Tensor, ...]:
        cotangents, arguments = given[: len(live)], list(given[len(live) :])
        for at in tracked:
            arguments[at] = arguments[at].detach().requires_grad_()
        with torch.enable_grad():
            outputs = pure(*arguments)
            sources = [arguments[at] for at in tracked]
            found = torch.autograd.grad([outputs[at] for at in live], sources, cotangents, materialize_grads=True)
        return tuple(gradient.resolve_conj().resolve_neg() for gradient in found)

    graph: Function = make_fx(gradients, tracing_mode="fake", _allow_non_fake_inputs=True)(*examples)
    return graph


def exported(model: Model, examples: list[torch.Tensor], dynamic_dims: list[list[int]]) -> Any:
    """With no operator that writes. Composite operators stay whole, for the backend to decompose as it likes."""
    shapes = tuple({dim: torch.export.Dim.AUTO for dim in dims} for dims in dynamic_dims)
    program = torch.export.export(model, tuple(examples), dynamic_shapes=(shapes,) if any(shapes) else None)
    return program.run_decompositions({})


def roughly_equal(got: list[torch.Tensor], wanted: list[torch.Tensor]) -> bool:
    """Enough to tell another meaning from another rounding."""

    def is_close(a: torch.Tensor, b: torch.Tensor) -> bool:
        if (a.dtype, a.shape) != (b.dtype, b.shape):
            return False
        a, b = (own.detach().to_dense().cpu().to(torch.complex128) for own in (a, b))
        are_finite = a.isfinite() & b.isfinite()
        return bool((a - b)[are_finite].norm() <= 0.05 * b[are_finite].norm())

    return len(got) == len(wanted) and all(map(is_close, got, wanted))
