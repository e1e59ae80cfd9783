"""`export:` devices: a function turns an `ExportedProgram` into a callable from input tensors to outputs.

All else is done here: writes to inputs, strides, Python numbers, gradients and dynamic dims.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from . import errors, functional, memory, tensors
from .channel import Message, Refusal
from .functions import Model
from .observation import own_work
from .watched import Call, Watched

Compiler = Callable[[Any], Callable[..., Any]]


@dataclass
class Graph:
    """One program, and what the backend made of it."""

    # Runs it in eager.
    module: Callable[..., Any]
    # `None` if the backend refused it. The next case on this model need not wait for the same answer.
    compiled: Callable[..., Any] | None
    # What it is fixed to: Python numbers, and unless it is dynamic, shapes.
    numbers: str
    shapes: str | None


@dataclass
class Facts:
    """What a run in eager shows of a model."""

    # Its outputs, the inputs that it wrote to, and its gradients. `None` if it raises an error, or draws at random.
    results: list[torch.Tensor] | None
    # Positions among the inputs and then the constants.
    written: list[int]
    # The positions of the outputs that have a gradient.
    live: list[int]
    error: Exception | None = None


def as_tensor(value: Any) -> torch.Tensor:
    """A backend may return NumPy's arrays, whose bfloat16 and float8 are those of `ml_dtypes`."""
    if isinstance(value, torch.Tensor):
        return value
    import numpy

    array = numpy.array(value)
    if array.dtype.name.startswith(("bfloat16", "float8")):
        return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, array.dtype.name))
    return torch.from_numpy(array)


def as_tensors(returned: Any) -> list[torch.Tensor]:
    return [as_tensor(item) for item in (returned if isinstance(returned, list | tuple) else [returned])]


def shapes_of(arguments: list[torch.Tensor]) -> str:
    return str([tuple(argument.shape) for argument in arguments])


class Exported(Watched):
    def __init__(self, request: Message, device: torch.device, compiler: Compiler, has_static_shapes: bool) -> None:
        super().__init__(request, device)
        self.compiler, self.has_static_shapes = compiler, has_static_shapes
        self.graphs: dict[str, list[Graph]] = {"forward": [], "backward": []}
        self.compiled_with = self.active
        self.facts = Facts(None, [], [])
        # The graphs of the run in hand, each with its arguments.
        self.calls: list[tuple[Graph, list[torch.Tensor]]] = []
        self.static_sizes: set[str] = set()

    def facts_of(self, request: Message) -> Facts:
        call, arguments = self.in_eager(request, self.device)
        own = {at: value.detach() for at, value in enumerate(arguments) if isinstance(value, torch.Tensor)}
        before = {at: (value._version, value.clone()) for at, value in own.items()}
        state = torch.get_rng_state()
        try:
            outputs = call()
        except Exception as error:
            return Facts(None, self.facts.written or list(own), [], error)
        draws = not state.equal(torch.get_rng_state())

        def is_written(at: int) -> bool:
            version, values = before[at]
            # Some operators write without saying so.
            return bool(own[at]._version != version or memory.contents(own[at]) != memory.contents(values))

        written = sorted({*self.facts.written, *filter(is_written, own)})
        gradients = len((self.compiled_from["gradients"] or {"of": []})["of"])
        count = len(outputs) - gradients - len(self.compiled_from["masks"])
        if gradients and draws:
            raise Refusal("unreached", "gradients are a graph of their own, which would draw other random numbers")
        forward = [*outputs[:count], *outputs[count + gradients :]]
        results = [*forward, *(own[at] for at in written if at < len(request["inputs"])), *outputs[count:][:gradients]]
        return Facts(None if draws else results, written, [at for at in range(count) if outputs[at].requires_grad])

    def graph_for(
        self,
        role: str,
        make: Callable[[], Any],
        arguments: list[torch.Tensor],
        inputs: list[Any],
        dims: list[list[int]],
    ) -> Graph:
        """One that has been compiled and fits, or else a new one of the function that `make` gives."""
        numbers = str([value for value in inputs if not isinstance(value, torch.Tensor)])
        # PyTorch takes a dynamic size to be at least 2.
        is_special = any(argument.size(dim) < 2 for argument, own in zip(arguments, dims, strict=True) for dim in own)
        for graph in self.graphs[role]:
            fits = graph.shapes == shapes_of(arguments) or (graph.shapes is None and not is_special)
            if fits and graph.numbers == numbers and self.disagreement(role, graph.module, arguments) is None:
                if graph.compiled is None:
                    raise Refusal("as-before", "the backend has refused this program")
                return graph
        is_dynamic = any(dims) and not is_special and not self.has_static_shapes
        for own_dims in [dims] * is_dynamic + [[[] for _ in dims]]:
            try:
                program = functional.exported(Model(make(), self.constants_in_use()), arguments, own_dims)
                module = program.module()
            except Exception as error:
                problem: Refusal | None = errors.unreached("torch.export cannot trace the model", error)
                continue
            if problem := self.disagreement(role, module, arguments):
                continue
            shapes = None if any(own_dims) else shapes_of(arguments)
            try:
                compiled = self.compiler(program)
            except Exception as error:
                refusal = errors.of_the_backend(error, self.facts.error, "compile")
                if any(own_dims) and refusal.kind == "declined":
                    self.has_static_shapes = True
                    continue
                self.graphs[role].append(Graph(module, None, numbers, shapes))
                raise refusal from error
            if role == "forward" and self.has_static_shapes and not is_special:
                self.static_sizes.add(shapes_of(arguments))
            self.graphs[role].append(Graph(module, compiled, numbers, shapes))
            return self.graphs[role][-1]
        assert problem
        raise problem

    def disagreement(self, role: str, module: Callable[..., Any], arguments: list[torch.Tensor]) -> Refusal | None:
        """Holds a program against the model, so that no backend is blamed for what exporting has changed."""
        if self.facts.results is None:
            return None
        try:
            got = as_tensors(module(*(argument.clone() for argument in arguments)))
        except Exception as error:
            return errors.unreached("the exported program does not run in eager", error)
        wanted = self.facts.results[: len(got)] if role == "forward" else self.facts.results[-len(got) :]
        if functional.roughly_equal(got, wanted):
            return None
        return Refusal("unreached", "on dense inputs, the exported program has other results than the model")

    def attempt(self, inputs: list[Any], request: Message) -> list[torch.Tensor]:
        if self.compiled_with is not self.active:
            self.graphs, self.compiled_with = {"forward": [], "backward": []}, self.active
        self.facts = self.facts_of(request)
        if self.facts.written and any("view_of" in declared for declared in self.compiled_from["inputs"]):
            raise Refusal("unreached", "an exported program takes inputs that share no memory, and the model writes")
        wanted = self.compiled_from["gradients"] or {"of": [], "pattern": None}
        # The model does not read the cotangents' pattern.
        values = [0 if at == wanted["pattern"] else value for at, value in enumerate(inputs)]
        positions = [at for at, value in enumerate(values) if isinstance(value, torch.Tensor)]
        arguments = [functional.dense(values[at]) for at in positions]
        declared = [self.compiled_from["inputs"][at]["shape"] for at in positions]
        dims = [[dim for dim, extent in enumerate(shape) if extent["terms"]] for shape in declared]
        pure = functional.without_writes(self.model.function, values, self.facts.written)
        self.calls = [(self.graph_for("forward", lambda: pure, arguments, values, dims), arguments)]
        if wanted["of"] and self.facts.live and self.facts.results:
            with own_work():
                shaped = [(self.facts.results[at], at) for at in self.facts.live]
                cotangents = [tensors.cotangent(output, at, inputs[wanted["pattern"]]) for output, at in shaped]
            constants = list(self.constants_in_use().values())
            order = [*positions, *range(len(inputs), len(inputs) + len(constants))]
            given, tracked = [*cotangents, *arguments], [order.index(at) for at in wanted["of"]]

            def backward() -> Any:
                return functional.backward_graph(pure, [*given, *constants], tracked, self.facts.live)

            self.calls.append((self.graph_for("backward", backward, given, values, [[] for _ in given]), given))
        results = self.watching(self.call_backend, [value for _, given in self.calls for value in given], request)
        return self.written_back(results, inputs, wanted["of"])

    def call_backend(self) -> list[torch.Tensor]:
        results = []
        for graph, arguments in self.calls:
            assert graph.compiled is not None
            results += as_tensors(graph.compiled(*arguments))
            self.take_report(graph.compiled)
        return results

    def written_back(self, results: list[torch.Tensor], inputs: list[Any], tracked: list[int]) -> list[torch.Tensor]:
        """Gives the outputs, the gradients and the masks."""
        if len(self.calls) == 1:
            arguments = [*inputs, *self.constants_in_use().values()]
            results = results + [torch.zeros_like(arguments[at]) for at in tracked]
        written = [inputs[at].detach() for at in self.facts.written if at < len(inputs)]
        end = len(results) - len(tracked)
        start = end - len(written)
        for destination, value in zip(written, results[start:end], strict=True):
            if (value.dtype, value.shape) != (destination.dtype, destination.shape):
                raise Refusal("failed", f"an input that the model writes to comes back as {value.dtype} {value.shape}")
            # An expanded input can be written only through its first row.
            rows = tuple(slice(0, 1) if stride == 0 else slice(None) for stride in destination.stride())
            destination[rows] = value[rows]
        count = start - len(self.compiled_from["masks"])
        return [*results[:count], *results[end:], *results[count:start]]

    def eagers_work(self, request: Message) -> tuple[Call, list[Any]]:
        def call() -> list[torch.Tensor]:
            return [output for graph, arguments in self.calls for output in as_tensors(graph.module(*arguments))]

        return call, []

    def repeated(self, inputs: list[Any], request: Message) -> object:
        return self.call_backend()

    def release(self) -> Message:
        if len(self.static_sizes) > 1:
            self.notes.append(f"with static shapes it was compiled once a size, {len(self.static_sizes)} in all")
        return super().release() | {"counters": {"compiles": max(1, len(self.static_sizes))}}
