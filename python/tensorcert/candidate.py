"""This process as a plugin, whose one model is the candidate. It answers on the calling thread."""

import re
import select
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import torch
from tensorcert_adapter import device, errors, tensors
from tensorcert_adapter.channel import Channel, Message, Refusal
from tensorcert_adapter.runners import Constants, Runner

from .buffers import KeptBuffers, module_of
from .call import tensors_returned
from .tracing import Traced, stand_in_outputs

DESCRIPTION = {
    "protocol": 1,
    "device": "the calling process",
    "capabilities": {
        "source": True,
        "gradients": True,
        "dtypes": device.WHOLE_DTYPES + device.INEXACT_DTYPES + device.FLOAT8_DTYPES,
        "limits": {"any_strides": True},
        "memory": {"shown": True},
    },
}


# How `functions.rs` marks a buffer that the reference writes to.
WRITTEN = "__before_the_call"


def identifier(name: str) -> str:
    return re.sub(r"\W", "_", name)


class Candidate(Runner):
    def __init__(self, function: Callable[..., Any], reference: Traced, buffers: KeptBuffers) -> None:
        super().__init__(reference.call.device(), [], {})
        self.function, self.reference, self.buffers = function, reference, buffers
        self.inputs_elsewhere = {position: own.device for position, own in enumerate(reference.call.tensors)}
        self.compiled_from: Message = {}
        self.raised: Exception | None = None

    def compile(self, request: Message) -> None:
        """The first model is the reference. Any other would show steps or masks that a callable keeps to itself."""
        if request["masks"] or request["source"] != self.compiled_from.get("source", request["source"]):
            raise Refusal("unsupported", "a callable gives only its outputs")
        self.compiled_from, self.earlier_outputs = request, []
        self.storage_offsets = [given.get("storage_offset", 0) for given in request["inputs"]]

    def constants_in_use(self) -> Constants:
        """The reference's own weights, which a compiled module shares."""
        weights = {identifier(name): weight for name, weight in self.reference.weights.items()}
        names = [constant["name"] for constant in self.compiled_from["constants"]]
        return {name: weights[name] for name in names if name in weights}

    def written_buffers(self) -> list[torch.Tensor]:
        """As the candidate has left them: its own of the same names, or else the reference's, if it shares those."""
        module = module_of(self.function)
        named = module.named_buffers(remove_duplicate=False) if module is not None else ()
        own = {identifier("model." + name.replace("_orig_mod.", "")): buffer for name, buffer in named}
        references = {identifier(name): weight for name, weight in self.reference.weights.items()}
        marked = [constant["name"] for constant in self.compiled_from["constants"]]
        names = [name.removesuffix(WRITTEN) for name in marked if name.endswith(WRITTEN)]
        others = [name for name in names if name not in own]
        if others and not (set(others) <= set(references) and self.buffers.have_changed()):
            advice = "make the candidate a module with buffers of the same names"
            raise Refusal("unsupported", f"the reference writes to {', '.join(others)}, where nothing shows; {advice}")
        return [(references | own)[name].detach().clone() for name in names]

    def outputs(self, inputs: list[Any], request: Message) -> list[torch.Tensor]:
        wanted = self.compiled_from["gradients"] or {"of": []}
        tracked = [inputs[position].requires_grad_() for position in wanted["of"]]
        self.buffers.restore()
        try:
            returned = self.function(*self.reference.call.arguments(inputs))
            outputs = stand_in_outputs() if self.reference.only_writes else tensors_returned(returned, "candidate")
            outputs += self.written_buffers()
            if tracked:
                self.require_autograd(outputs)
                outputs += tensors.gradients(outputs, tracked, inputs[wanted["pattern"]])
            device.synchronize(self.device)
        except Refusal:
            raise
        except Exception as error:
            self.raised = error
            raise Refusal("failed", f"the candidate raised {errors.summary(error)}") from error
        return outputs

    def require_autograd(self, outputs: list[torch.Tensor]) -> None:
        if any(self.reference.is_differentiable) and not any(output.requires_grad for output in outputs):
            advice = "to judge the forward pass alone, detach the inputs"
            raise Refusal("failed", f"an input requires a gradient, and no output has autograd history; {advice}")

    def answer(self, request: Message) -> Message:
        match request["type"]:
            case "describe":
                return DESCRIPTION
            case "compile":
                self.compile(request)
            case "run":
                # An output on another device than the inputs is the candidate's own work too.
                return self.run(request) | {"fallback": None}
        return {}


class Listener:
    """The socket that the harness connects to, again after each restart of its worker."""

    def __init__(self) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="tensorcert-")
        self.path = str(Path(self.folder.name, "socket"))
        self.socket = socket.create_server(self.path, family=socket.AF_UNIX)
        self.channel: Channel | None = None

    def hang_up(self) -> None:
        if self.channel:
            self.channel.incoming.close()
            self.channel.outgoing.close()
        self.channel = None

    def close(self) -> None:
        self.hang_up()
        self.socket.close()
        self.folder.cleanup()

    def serve(self, candidate: Candidate, until_readable: IO[bytes]) -> None:
        while True:
            watched: list[Any] = [until_readable, self.socket, *([self.channel.incoming] if self.channel else [])]
            ready, _, _ = select.select(watched, [], [])
            if until_readable in ready:
                return
            if self.socket in ready:
                self.hang_up()
                with self.socket.accept()[0] as connection:
                    self.channel = Channel(connection.makefile("rb"), connection.makefile("wb"))
            elif self.channel and (request := self.channel.receive()):
                try:
                    reply = candidate.answer(request)
                except Refusal as refusal:
                    reply = {"error": {"kind": refusal.kind, "message": str(refusal)}}
                self.channel.send(reply | {"id": request["id"]})
            else:
                self.hang_up()
