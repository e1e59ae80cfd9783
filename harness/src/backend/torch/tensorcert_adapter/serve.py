"""Answers the plugin protocol's requests. The arguments are this package's folder, a backend, a device and modules."""

import importlib
import os
import platform
import re
import sys
import tempfile
import traceback
import warnings
from typing import TYPE_CHECKING, Any

from .channel import Channel, Message, Refusal

if TYPE_CHECKING:
    from .runners import Backend, Runner

# Sizes of 0 and 1 each cost a compile in each dim, which PyTorch's own limit of 8 would hold against the backend.
RECOMPILE_LIMIT = 64

# As the fallbacks of MPS, XPU and torch_npu word it.
FALLBACK = re.compile(r"fall(ing|s)? ?back.*\bCPU\b", re.IGNORECASE)


def find_backend(name: str) -> "Backend":
    import torch

    if ":" not in name:
        registered: Backend = torch._dynamo.lookup_backend(name)
        return registered
    module, path = name.split(":", 1)
    found: Any = importlib.import_module(module)
    for attribute in path.split("."):
        found = getattr(found, attribute)
    if not callable(found):
        raise TypeError(f"{name} is not callable")
    imported: Backend = found
    return imported


class Adapter:
    """PyTorch is imported once the pipes are safe from it, and the environment is set."""

    def __init__(self, name: str, device: str, imports: list[str]) -> None:
        self.name, self.device_name, self.imports = name, device, imports
        self.runner: Runner | None = None

    def describe(self, request: Message) -> Message:
        if request["compile_only"]:
            raise Refusal("failed", "PyTorch compiles a model by running it, so there is no --compile-only")
        if request["cache"]:
            os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", os.path.join(request["cache"], "inductor"))
        import torch
        import torch._dynamo
        import torch.fx.experimental._config

        from .functions import registered_operators

        torch._dynamo.config.recompile_limit = RECOMPILE_LIMIT
        # Two sizes that are equal in the first run need not be in the next.
        torch.fx.experimental._config.use_duck_shape = False
        torch.set_warn_always(True)
        # Each job has one core. Eager's own rounding depends on the number, and the reference has one.
        if "OMP_NUM_THREADS" not in os.environ:
            torch.set_num_threads(1)
        for module in self.imports:
            importlib.import_module(module)
        self.backend = None if self.name in ("eager", "aoti") else find_backend(self.name)
        self.device = torch.empty(1, device=self.device_name).device
        if self.device.type != "cpu":
            torch.set_default_device(self.device)
        chip = getattr(getattr(torch, self.device.type, None), "get_device_name", lambda _: None)(self.device)
        vendors = [sys.modules[name.split(".")[0]] for name in [*self.imports, *self.name.split(":")[:-1]]]
        versions = {module.__name__: str(getattr(module, "__version__", "unknown")) for module in [torch, *vendors]}
        return {
            "protocol": 1,
            "device": f"{self.device} ({chip})" if chip else str(self.device),
            "family": self.device.type,
            "chip": chip,
            "versions": versions | {"python": platform.python_version()},
            "capabilities": {
                "source": True,
                "gradients": True,
                "ops": ["aten.*", "python.*", *registered_operators()],
                "memory": {"shown": True, "views": True},
            },
        }

    def compile(self, request: Message) -> None:
        from . import packages, runners

        if self.name == "aoti":
            with tempfile.TemporaryDirectory() as folder:
                packages.write(request, self.device, os.path.join(folder, "model"))
                self.runner = packages.Loaded(os.path.join(folder, "model"), self.device)
        elif self.backend:
            self.runner = runners.Compiled(request, self.device, self.backend)
        else:
            self.runner = runners.Eager(request, self.device)

    def package(self, request: Message) -> None:
        from . import packages

        if self.name not in ("aoti", "inductor"):
            raise Refusal("unsupported", "only torch:inductor and torch:aoti make packages")
        packages.write(request, self.device, request["path"])

    def load(self, request: Message) -> None:
        from . import packages

        self.runner = packages.Loaded(request["path"], self.device)

    def answer(self, request: Message) -> Message:
        match request["type"], self.runner:
            case "describe", _:
                return self.describe(request)
            case "compile" | "package" | "load" as name, _:
                self.runner = None
                getattr(self, name)(request)
            case "run", runner if runner:
                with warnings.catch_warnings(record=True) as caught:
                    warnings.simplefilter("always")
                    reply = runner.run(request)
                fallbacks = [str(warning.message) for warning in caught if FALLBACK.search(str(warning.message))]
                return reply | {"fallback": fallbacks[0][:300]} if fallbacks else reply
            case "time", runner if runner:
                return runner.time(request)
            case "update", runner if runner:
                runner.update(request)
            case "swap", runner if runner:
                runner.swap()
            case "release", runner if runner:
                self.runner = None
                return runner.release()
            case other, _ if other != "ping":
                raise Refusal("unsupported", f"there is no request `{other}`")
        return {}


def main() -> None:
    channel, adapter = Channel(), Adapter(sys.argv[2], sys.argv[3], sys.argv[4:])
    while request := channel.receive():
        try:
            reply = adapter.answer(request)
        except Refusal as refusal:
            reply = {"error": {"kind": refusal.kind, "message": str(refusal)}}
        except Exception as error:
            if request["type"] != "describe":
                traceback.print_exc()
            reply = {"error": {"kind": "failed", "message": f"{type(error).__name__}: {error}"}}
        channel.send(reply | {"id": request["id"]})
