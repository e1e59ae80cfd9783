"""`assert_conforms`."""

import atexit
import os
import threading
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, Literal, get_args

import torch
from tensorcert_adapter.channel import Message

from .buffers import KeptBuffers
from .call import Call, parameter_names
from .candidate import Candidate, Listener
from .errors import Error, WeakVerdictWarning
from .server import Server
from .tracing import Traced

Trial = Literal["specials", "scales", "ties", "offset", "layouts"]

# A candidate may tune itself for long, or stand in a debugger. The test runner has the timeout.
FLAGS = ["--timeout=1e9", "--seed=0"]
FAILURES = ("mismatch", "run")
WEAKNESSES = ("the case proves little", "not checked", "has no class of accuracy")


class Judge:
    """Keeps one server for all calls of a process."""

    def __init__(self) -> None:
        # Neither `torch.export` nor the server can take two calls at once.
        self.lock = threading.Lock()
        self.running: tuple[Server, Listener] | None = None
        atexit.register(self.stop)

    def stop(self) -> None:
        if self.running and self.running[0].owner == os.getpid():
            self.running[0].close()
            self.running[1].close()
        self.running = None

    def verdict(self, candidate: Candidate, fields: Message) -> Message:
        buffers: list[bytes] = []
        request = fields | {"reference": candidate.reference.described("reference", buffers)}
        if not self.running or not self.running[0].is_usable():
            self.stop()
            listener = Listener()
            self.running = Server([f"--device=caller:{listener.path}", *FLAGS]), listener
        server, listener = self.running
        return server.ask("judge", request, buffers, lambda reply: listener.serve(candidate, reply))


JUDGE = Judge()


def transposed(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.mT.contiguous().mT if tensor.dim() >= 2 else tensor


def channels_last(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.movedim(1, -1).contiguous().movedim(-1, 1) if tensor.dim() >= 4 else tensor


def with_gaps(tensor: torch.Tensor) -> torch.Tensor:
    """At an odd offset too."""
    return torch.stack([tensor, tensor], dim=-1)[..., 1]


def trials(call: Call, kinds: Collection[Trial]) -> Iterator[tuple[str, Call, str | None]]:
    """What to say of each, its inputs, and the kind of data that replaces theirs."""
    yield "", call, None
    for fill in [kind for kind in kinds if kind != "layouts"]:
        yield f"with data of the kind `{fill}`: ", call, fill
    layouts = {"transposed": transposed, "channels last": channels_last, "with gaps": with_gaps}
    for name, change in layouts.items() if "layouts" in kinds else ():
        changed = [change(tensor.detach()).requires_grad_(tensor.requires_grad) for tensor in call.tensors]
        if any(new.stride() != old.stride() for new, old in zip(changed, call.tensors, strict=True)):
            yield f"with the inputs {name}: ", Call(call.arguments(changed), call.parameters), None


def assert_conforms(
    candidate: Callable[..., Any],
    reference: Callable[..., Any],
    *inputs: object,
    also_try: Collection[Trial] = (),
    deviations: Mapping[str, object] | str | os.PathLike[str] | None = None,
    level: Literal["strict", "practical"] = "strict",
    seed: int = 0,
) -> None:
    """Raises `AssertionError` unless `candidate(*inputs)` is a right way to compute `reference(*inputs)`.

    The candidate runs on copies of the inputs, and again on other data. Its gradients are judged too, for the inputs
    that require one. Where there can be no verdict, it raises `tensorcert.Error`.

    Args:
        candidate: Any callable, on any device.
        reference: A function or a module in plain PyTorch.
        also_try: Further data of the same shapes.
        deviations: A capabilities file, or its `relaxations` and `accuracy` as a dict.
        level: `practical` grants every deviation of that level.
        seed: Of the further data and of the cotangents.
    """
    __tracebackhide__ = True
    if isinstance(also_try, str):
        raise TypeError(f"`also_try` is a list, such as [{also_try!r}]")
    if unknown := set(also_try) - set(get_args(Trial)):
        raise ValueError(f"`also_try` takes {', '.join(get_args(Trial))}, and not {unknown.pop()!r}")
    if level not in ("strict", "practical"):
        raise ValueError(f"`level` is strict or practical, and not {level!r}")
    if not 0 <= seed < 2**64:
        raise ValueError(f"`seed` is from 0 to 2**64 - 1, and not {seed}")
    declared: Message = {"given": deviations or {}}
    if isinstance(deviations, str | os.PathLike):
        declared = {"file": os.path.abspath(deviations)}
    settings = {"deviations": declared, "is_practical": level == "practical", "seed": seed}
    traces: dict[Call, Traced] = {}
    with JUDGE.lock, KeptBuffers(candidate, reference) as buffers:
        for which, call, fill in trials(Call(inputs, parameter_names(reference, len(inputs))), also_try):
            buffers.restore()
            traces[call] = traces.get(call) or Traced(reference, call)
            runner = Candidate(candidate, traces[call], buffers)
            result = JUDGE.verdict(runner, settings | {"fill": fill})
            if result["outcome"] in FAILURES:
                raise AssertionError(which + result["details"]) from runner.raised
            if result["outcome"] != "pass":
                raise Error(f"{which}there is no verdict: {result['details']}")
            for note in result["notes"] if not which else []:
                if any(weakness in note for weakness in WEAKNESSES):
                    warnings.warn(note, WeakVerdictWarning, stacklevel=2)
