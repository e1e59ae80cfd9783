"""`save_case`."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from .buffers import KeptBuffers
from .call import Call, parameter_names
from .errors import Error
from .operators import operator_calls
from .server import Server
from .tracing import DynamicShapes, Traced


def by_tensor(call: Call, inputs: tuple[object, ...], given: DynamicShapes | Mapping[str, Any]) -> DynamicShapes:
    if not isinstance(given, Mapping) and len(given) != len(inputs):
        raise ValueError(f"`dynamic_shapes` has {len(given)} entries for {len(inputs)} inputs")
    by_name = given if isinstance(given, Mapping) else dict(zip(call.parameters, given, strict=True))
    if unknown := {name for name, dims in by_name.items() if dims} - set(call.names):
        raise ValueError(f"`dynamic_shapes` names `{unknown.pop()}`, but the tensors are {', '.join(call.names)}")
    return [by_name.get(name) for name in call.names]


def save_case(
    path: str | os.PathLike[str],
    model: Callable[..., Any],
    *inputs: object,
    dynamic_shapes: DynamicShapes | Mapping[str, dict[int, Any] | None] | None = None,
    by_operator: bool = False,
) -> None:
    """Writes `model(*inputs)` as a case file, with its larger tensors in a `.safetensors` file beside it.

    It replaces no file but one that it has written.

    Args:
        path: It ends in `.yaml` or `.yml`, and the case is named after it.
        model: A function or a module in plain PyTorch.
        dynamic_shapes: As for `torch.export.export`: for each input, a `Dim` by the position of each dynamic dim.
        by_operator: Whether to write a case for each distinct operator call, in place of one for the whole model.
    """
    file = Path(path).absolute()
    if file.suffix.lower() not in (".yaml", ".yml"):
        raise ValueError(f"a suite takes only files that end in .yaml or .yml, and not {file.name}")
    if by_operator and dynamic_shapes:
        raise ValueError("`by_operator` keeps each call's real shapes, so it takes no `dynamic_shapes`")
    call = Call(inputs, parameter_names(model, len(inputs)))
    buffers: list[bytes] = []
    with KeptBuffers(model):
        traced = Traced(model, call, by_tensor(call, inputs, dynamic_shapes) if dynamic_shapes else None)
        functions = operator_calls(traced, buffers) if by_operator else [traced.described(file.stem, buffers)]
    if not functions:
        raise Error("the model calls no operator")
    server = Server(["--device=cpu", "--seed=0"])
    try:
        server.ask("save", {"path": str(file), "functions": functions}, buffers)
    finally:
        server.close()
