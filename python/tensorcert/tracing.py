"""Traces a function with `torch.export`, and describes it as `harness/src/import/traced.rs` reads it."""

import contextlib
import itertools
import json
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
import torch._functorch.config
from tensorcert_adapter.channel import Message
from tensorcert_adapter.memory import contents
from torch._export.serde import schema, serialize

from .call import Call, require_dense, share_storage, tensors_returned
from .errors import Error

# For each input, a `torch.export.Dim` by the position of each dynamic dim.
DynamicShapes = Sequence[dict[int, Any] | None]


def nodes_behind(outputs: list[torch.Tensor]) -> Iterator[Any]:
    pending, seen = [output.grad_fn for output in outputs], {None}
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            pending += [earlier for earlier, _ in node.next_functions]
            yield node


def require_autograds_own_gradients(outputs: list[torch.Tensor]) -> None:
    for node in nodes_behind(outputs):
        if isinstance(node, torch.autograd.function.BackwardCFunction):
            name = type(node).__name__.removesuffix("Backward")
            raise TypeError(f"`{name}` has a backward of its own, which a trace would lose; write it in plain PyTorch")


def stand_in_outputs() -> list[torch.Tensor]:
    """A model must return something, even if all that it does is to write to its inputs."""
    return [torch.ones(1, dtype=torch.float32)]


class Flat(torch.nn.Module):  # type: ignore[misc]
    """Takes and gives tensors alone, and notes what the exported program does not say."""

    def __init__(self, model: Callable[..., Any], call: Call, has_gradients: bool) -> None:
        super().__init__()
        self.model = model
        kind = call.device().type
        is_autocast = torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)
        autocast_dtype = torch.get_autocast_dtype(kind) if is_autocast else None
        # Exporting undoes changes to a module's attributes, so the notes are kept in a closure.
        notes: Message = {}

        def run(tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
            versions = [tensor._version for tensor in tensors]
            # The trace has only the blocks that are entered within it.
            with torch.autocast(kind, autocast_dtype) if is_autocast else contextlib.nullcontext():
                outputs = tensors_returned(self.model(*call.arguments(tensors)), "reference")
            if has_gradients:
                require_autograds_own_gradients(outputs)
            notes["is_differentiable"] = [output.requires_grad for output in outputs]
            notes["is_written"] = [tensor._version != old for tensor, old in zip(tensors, versions, strict=True)]
            notes["only_writes"] = not outputs
            if not outputs and not any(notes["is_written"]):
                raise TypeError("it returns no tensor, and writes to none")
            return outputs or stand_in_outputs()

        self.run = run
        self.notes: Callable[[], Message] = lambda: notes

    def forward(self, *tensors: torch.Tensor) -> list[torch.Tensor]:
        return self.run(tensors)


def as_json(program: torch.export.ExportedProgram) -> Message:
    """As `torch.export.save` would write it, but without the cost of its weights."""
    module = serialize.GraphModuleSerializer(program.graph_signature, []).serialize(program.graph_module)
    ranges = serialize.serialize_range_constraints(program.range_constraints)
    parts = {
        "graph_module": serialize._dataclass_to_dict(module),
        "range_constraints": serialize._dataclass_to_dict(ranges),
        "schema_version": {"major": schema.SCHEMA_VERSION[0]},
    }
    # Older releases write `Infinity`, which is no JSON.
    plain: Message = json.loads(json.dumps(parts, cls=serialize.EnumEncoder), parse_constant=str)
    return plain


def sent(tensor: torch.Tensor, buffers: list[bytes]) -> Message:
    buffers.append(contents(tensor.detach()))
    return {"dtype": str(tensor.dtype).removeprefix("torch."), "sizes": tensor.shape, "buffer": len(buffers) - 1}


def dim_names(tensor: torch.Tensor, dims: dict[int, Any] | None) -> list[str | None]:
    names = [getattr((dims or {}).get(position), "__name__", "") for position in range(tensor.dim())]
    return [name if name.isidentifier() else None for name in names]


@contextlib.contextmanager
def while_tracing() -> Iterator[None]:
    is_grad_enabled = torch.is_grad_enabled()
    with (
        # A kernel that got the pointer of a traced tensor would crash, or be missing from the trace.
        torch._functorch.config.patch(fake_tensor_allow_unsafe_data_ptr_access=False),
        # In inference mode, a tensor does not count the writes to it.
        torch.inference_mode(False),
        torch.set_grad_enabled(is_grad_enabled),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


def example(tensor: torch.Tensor, needs_gradient: bool) -> torch.Tensor:
    return (tensor.clone() if tensor.is_inference() else tensor).detach().requires_grad_(needs_gradient)


class Traced:
    def __init__(self, function: Callable[..., Any], call: Call, dynamic_shapes: DynamicShapes | None = None) -> None:
        self.call, self.dynamic_shapes = call, dynamic_shapes or [None] * len(call.tensors)
        self.needs_gradient = [tensor.requires_grad and torch.is_grad_enabled() for tensor in call.tensors]
        flat = Flat(function, call, any(self.needs_gradient))
        shapes = (tuple(dynamic_shapes),) if dynamic_shapes else None
        try:
            with while_tracing():
                examples = tuple(map(example, call.tensors, self.needs_gradient))
                self.program = torch.export.export(flat, examples, dynamic_shapes=shapes, strict=False)
                self.json = as_json(self.program)
        except Exception as error:
            cause = str(error).strip().partition("\n\n")[0]
            advice = "It must be plain PyTorch, which neither branches on a tensor's values nor leaves for NumPy or C"
            raise Error(f"the reference cannot be traced. {advice}.\n{type(error).__name__}: {cause}") from error
        self.is_differentiable: list[bool] = flat.notes()["is_differentiable"]
        self.only_writes: bool = flat.notes()["only_writes"]
        self.is_written: list[bool] = flat.notes()["is_written"]
        self.require_writes_to_be_seen()
        self.weights: dict[str, torch.Tensor] = {
            name: weight
            for name, weight in (self.program.state_dict | self.program.constants).items()
            if isinstance(weight, torch.Tensor)
        }

    def require_writes_to_be_seen(self) -> None:
        """Inputs that a case cannot put in one storage get one each, which matters once one of them is written."""
        tensors, names, is_written = self.call.tensors, self.call.names, self.is_written
        for first, second in itertools.combinations(range(len(tensors)), 2):
            matters = (is_written[first] or is_written[second]) and share_storage(tensors[first], tensors[second])
            if matters and self.call.base_of(second) not in {first, self.call.base_of(first)} - {None}:
                raise Error(
                    f"`{names[first]}` and `{names[second]}` share memory, and the reference writes to it; "
                    "pass the tensor that both are views of, and take them from it"
                )

    def described(self, name: str, buffers: list[bytes], ranges: dict[int, list[float]] | None = None) -> Message:
        """Its tensors are appended to `buffers`. The inputs in `ranges` are drawn from those instead."""
        ranges = ranges or {}
        inputs = [
            {
                "name": self.call.names[position],
                "values": None if position in ranges else sent(tensor, buffers),
                "range": ranges.get(position),
                "sizes": tensor.shape,
                "strides": tensor.stride(),
                "offset": tensor.storage_offset(),
                "view_of": self.call.base_of(position),
                "needs_gradient": self.needs_gradient[position],
                "dim_names": dim_names(tensor, self.dynamic_shapes[position]),
            }
            for position, tensor in enumerate(self.call.tensors)
        ]
        # Tied weights are sent once.
        by_place: dict[object, Message] = {}
        weights = {}
        for own_name, weight in self.weights.items():
            require_dense(weight, own_name)
            place = (weight.data_ptr(), weight.dtype, weight.shape, weight.stride(), weight.is_conj())
            weights[own_name] = by_place[place] = by_place.get(place) or sent(weight, buffers)
        return {"name": name, "program": self.json, "inputs": inputs, "weights": weights}
