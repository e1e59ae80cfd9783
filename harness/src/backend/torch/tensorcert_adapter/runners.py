"""Runs a model eagerly, or through `torch.compile` with proof that the backend ran it."""

import collections
import time
from collections.abc import Callable
from typing import Any

import torch

from . import memory, tensors
from .channel import Message, Refusal
from .functions import Model, buffer_name, flattened, function_of, unregistered

Backend = Callable[..., Callable[..., Any]]
Constants = dict[str, torch.Tensor]


def summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip()[:4000]}"


def is_refusal(error: BaseException, eagers: Exception | None) -> bool:
    """Whether an error may be about the inputs. One for a missing operator is not, though eager raises one too."""
    cause = getattr(error, "inner_exception", error)
    is_missing = isinstance(cause, NotImplementedError) and not isinstance(eagers, NotImplementedError)
    return eagers is not None and not is_missing


class Runner:
    """One case's model, with its two sets of constants."""

    def __init__(self, device: torch.device, storage_offsets: list[int], constants: Constants) -> None:
        self.device, self.storage_offsets = device, storage_offsets
        self.active, self.inactive = constants, dict[str, torch.Tensor]()
        self.notes: list[str] = []
        self.fallback: str | None = None
        self.earlier_outputs: list[torch.Tensor] = []

    def run(self, request: Message) -> Message:
        inputs = tensors.Inputs(request, self.storage_offsets, self.device)
        outputs = self.outputs(inputs.values, request)
        if strays := {output.device.type for output in outputs} - {self.device.type}:
            self.fallback = f"an output is on {', '.join(sorted(strays))}"
        constants, earlier = self.constants_in_use(), self.earlier_outputs
        self.earlier_outputs = [output.detach() for output in outputs]
        buffers, places = memory.shown(inputs.buffers, [*outputs, *earlier, *constants.values()])
        rest = iter(places)
        return {
            "buffers": buffers,
            "outputs": [next(rest) for _ in outputs],
            "earlier_outputs": [next(rest) for _ in earlier],
            "constants": [{"name": name, "tensor": next(rest)} for name in constants],
            "fallback": self.fallback,
        }

    def constants_in_use(self) -> Constants:
        """Those that the backend reads, where they are within reach."""
        return {}

    def outputs(self, inputs: list[Any], request: Message) -> list[torch.Tensor]:
        raise NotImplementedError

    def repeated(self, inputs: list[Any], request: Message) -> object:
        """A run with nothing around it."""
        return self.outputs(inputs, request)

    def time(self, request: Message) -> Message:
        """With the warm-up and the limits of tensorcert's own timing."""
        inputs = tensors.Inputs(request, self.storage_offsets, self.device).values
        self.outputs(inputs, request)
        for least, duration in ((2, 0.15), (7, 0.5)):
            seconds: list[float] = []
            while len(seconds) < least or (sum(seconds) < duration and len(seconds) < 2000):
                started = time.perf_counter()
                self.repeated(inputs, request)
                if self.device.type != "cpu":
                    torch.accelerator.synchronize()
                seconds.append(time.perf_counter() - started)
        return {"seconds": seconds}

    def update(self, request: Message) -> None:
        changes = tensors.constants(request, self.device)
        if request["set"] == "active":
            self.active = self.active | changes
        else:
            self.inactive = (self.inactive or self.active) | changes

    def swap(self) -> None:
        self.active, self.inactive = self.inactive, self.active

    def release(self) -> Message:
        return {"notes": self.notes}


class Eager(Runner):
    def __init__(self, request: Message, device: torch.device) -> None:
        offsets = [given.get("storage_offset", 0) for given in request["inputs"]]
        super().__init__(device, offsets, tensors.constants(request, device))
        missing = unregistered(request["source"]) if "source" in request else []
        self.uses_calls = bool("source" not in request or missing or request["masks"])
        if self.uses_calls and request["calls"] is None:
            raise Refusal("unsupported", f"`{missing[0]}` is not registered, and its body cannot be traced")
        self.notes += [f"`{name}` is not registered, so its declaration stood in for it" for name in missing]
        self.compiled_from = request
        self.model = self.module(device)
        self.call: Callable[..., Any] = self.model

    def module(self, device: torch.device) -> Model:
        constants = {name: value.to(device, copy=True) for name, value in self.active.items()}
        return Model(function_of(self.compiled_from, self.uses_calls, device), constants)

    def evaluate(self, call: Callable[..., Any], model: Model, inputs: list[Any]) -> list[torch.Tensor]:
        wanted = self.compiled_from["gradients"] or {"of": []}
        arguments = [*inputs, *(getattr(model, name) for name in model.names)]
        tracked = [arguments[position].requires_grad_() for position in wanted["of"]]
        with torch.enable_grad():
            outputs = flattened(call(*inputs))
            own = len(outputs) - len(self.compiled_from["masks"])
            if tracked:
                outputs[own:own] = tensors.gradients(outputs[:own], tracked, inputs[wanted["pattern"]])
        return outputs

    def constants_in_use(self) -> Constants:
        return {name: getattr(self.model, buffer_name(name)) for name in self.active}

    def outputs(self, inputs: list[Any], request: Message) -> list[torch.Tensor]:
        # A model may write to its constants, but not for the next run. The last reply has shown what became of them.
        for name, value in zip(self.model.names, self.active.values(), strict=True):
            getattr(self.model, name).detach().copy_(value)
        try:
            return self.evaluate(self.call, self.model, inputs)
        except Exception as error:
            raise self.explained(error, request) from error

    def repeated(self, inputs: list[Any], request: Message) -> object:
        return self.evaluate(self.call, self.model, inputs)

    def eagers_error(self, request: Message) -> Exception | None:
        """What eager on the CPU raises for these inputs."""
        host = torch.device("cpu")
        model = self.module(host)
        try:
            with host:
                self.evaluate(model, model, tensors.Inputs(request, self.storage_offsets, host).values)
        except Exception as error:
            return error
        return None

    def explained(self, error: Exception, request: Message) -> Refusal:
        if isinstance(error, torch.OutOfMemoryError):
            return Refusal("memory", summary(error))
        if is_refusal(error, self.eagers_error(request)):
            return Refusal("invalid", summary(error))
        # An accelerator's error may stick to its context.
        return Refusal("failed" if self.device.type == "cpu" else "device-lost", summary(error))


class Witness:
    """A backend that hands graphs on to the real one, and counts what becomes of them."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.compiles = self.executions = 0
        self.gave_graph_back = False
        self.__name__ = "tensorcert"

    def __call__(self, graph: torch.fx.GraphModule, examples: list[Any]) -> Callable[..., Any]:
        def contents() -> list[tuple[Any, ...]]:
            return [(node.op, node.target, str(node.args), str(node.kwargs)) for node in graph.graph.nodes]

        before = contents()
        compiled = self.backend(graph, examples)
        self.compiles += 1
        self.gave_graph_back |= getattr(compiled, "__self__", compiled) is graph and contents() == before

        def counted(*arguments: Any) -> Any:
            self.executions += 1
            return compiled(*arguments)

        return counted


def reaches_backends() -> bool:
    witness = Witness(lambda graph, _: graph.forward)
    torch.compile(lambda x: x + 1, backend=witness)(torch.ones(1))
    return witness.executions > 0


class Compiled(Eager):
    def __init__(self, request: Message, device: torch.device, backend: Backend) -> None:
        super().__init__(request, device)
        torch._dynamo.reset()
        self.witness = Witness(backend)
        self.call = torch.compile(self.model, backend=self.witness, fullgraph=True)
        # By the values of the Python numbers among the inputs, on which PyTorch specialises.
        self.compiles = collections.Counter[str]()

    def outputs(self, inputs: list[Any], request: Message) -> list[torch.Tensor]:
        sizes = list(request["dims"])
        for value, declared in zip(inputs, self.compiled_from["inputs"], strict=True):
            for dim, extent in enumerate(declared.get("shape", [])):
                if extent["terms"]:
                    sizes.append(value.size(dim))
                    torch._dynamo.maybe_mark_dynamic(value, dim)
        compiles, executions = self.witness.compiles, self.witness.executions
        outputs = super().outputs(inputs, request)
        if self.witness.executions == executions:
            if self.witness.compiles == 0 and reaches_backends():
                raise Refusal("unsupported", "the model leaves torch.compile no operation to hand to the backend")
            raise Refusal("compile", "torch.compile silently ran the model in eager, and not in the backend")
        # PyTorch specialises on 0 and 1 as well.
        if min(sizes, default=2) >= 2:
            numbers = str([value for value in inputs if not isinstance(value, torch.Tensor)])
            self.compiles[numbers] += self.witness.compiles - compiles
        if self.witness.gave_graph_back:
            self.fallback = "the backend gave the graph back as it was, so eager ran it"
        return outputs

    def explained(self, error: Exception, request: Message) -> Refusal:
        refusal, errors = super().explained(error, request), torch._dynamo.exc
        if refusal.kind in ("invalid", "memory"):
            return refusal
        if isinstance(error, errors.FailOnRecompileLimitHit) or "recompile_limit" in str(error):
            return Refusal("compile", f"torch.compile hit its recompile limit: {refusal}")
        if isinstance(error, errors.Unsupported):
            return Refusal("compile", f"a graph break keeps the model from the backend: {refusal}")
        return Refusal("compile", str(refusal)) if isinstance(error, errors.TorchDynamoException) else refusal

    def release(self) -> Message:
        return super().release() | {"counters": {"compiles": max([1, *self.compiles.values()])}}
