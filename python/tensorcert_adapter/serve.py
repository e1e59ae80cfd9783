"""Answers the plugin protocol's requests. The arguments are this package's folder, and the settings as JSON."""

import functools
import gc
import importlib
import json
import os
import pkgutil
import platform
import re
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .channel import Message, Refusal, on_standard_streams

if TYPE_CHECKING:
    from .runners import Runner

# Sizes of 0 and 1 each cost a compile in each dim, which PyTorch's own limit of 8 would hold against the backend.
RECOMPILE_LIMIT = 1024

# As the fallbacks of MPS, XPU and torch_npu word it.
FALLBACK = re.compile(r"fall(ing|s)? ?back.*\bCPU\b", re.IGNORECASE)


def imported(name: str) -> Callable[..., Any]:
    found: Callable[..., Any] = pkgutil.resolve_name(name)
    if not callable(found):
        raise TypeError(f"{name} is not callable")
    return found


def files_of(names: set[str], packages: list[ModuleType]) -> list[str]:
    """Of the modules that have these names, and of all that the packages may import later."""
    loaded = [getattr(sys.modules[name], "__file__", None) for name in names]
    folders = [Path(folder) for package in packages for folder in getattr(package, "__path__", [])]
    later = [str(path) for folder in folders for pattern in ("*.py", "*.so") for path in folder.rglob(pattern)]
    return [path for path in [*loaded, *later] if isinstance(path, str)]


class Adapter:
    """PyTorch is imported once the pipes are safe from it, and the environment is set."""

    def __init__(self, settings: Message) -> None:
        self.kind, self.name, self.options = settings["kind"], settings["name"], settings["options"]
        self.device_name, self.imports = settings["device"], settings["imports"]
        self.has_static_shapes = settings["has_static_shapes"]
        self.is_inductor = self.kind == "torch" and self.name in ("inductor", "aoti")
        self.runner: Runner | None = None
        self.is_open = False

    def find_backend(self) -> Callable[..., Any] | None:
        """With its options. There is none for eager, nor for packages."""
        import torch

        from . import onnx_runtime

        if self.kind == "onnx":
            importlib.import_module("onnxscript")
            provider = onnx_runtime.provider_named(self.name)
            return functools.partial(onnx_runtime.compile_program, provider=provider, **self.options)
        if self.kind == "export":
            return functools.partial(imported(self.name), **self.options)
        if self.name == "eager" and self.options:
            raise ValueError("eager takes no options")
        if self.is_inductor:
            # This refuses an option that Inductor lacks.
            inductor: Callable[..., Any] = torch._TorchCompileInductorWrapper(None, self.options, None)
            return inductor if self.name == "inductor" else None
        if self.name == "eager":
            return None
        backend = imported(self.name) if ":" in self.name else torch._dynamo.lookup_backend(self.name)
        return functools.partial(backend, options=self.options) if self.options else backend

    def capabilities(self) -> Message:
        from . import device, onnx_runtime
        from .functions import registered_operators

        return {
            "source": True,
            "gradients": True,
            "dtypes": device.dtypes(self.device),
            "limits": {"any_strides": self.name != "aoti"},
            "relaxations": self.shortcuts,
            "ops": ["aten.*", "python.*", *registered_operators()],
            "memory": {"shown": True, "views": self.kind == "torch"},
            # Each call of PyTorch's kernels stands in the code that Inductor generates.
            "leaves_to_pytorch": ["*"] if self.is_inductor else [],
            "declines_with": onnx_runtime.DECLINES_WITH if self.kind == "onnx" else [],
        }

    def describe(self, request: Message) -> Message:
        if request["compile_only"]:
            raise Refusal("failed", "PyTorch compiles a model by running it, so there is no --compile-only")
        if request["cache"]:
            os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", os.path.join(request["cache"], "inductor"))
        # The profiler would otherwise log each time that it starts.
        os.environ.setdefault("KINETO_LOG_LEVEL", "6")
        # What the imports make lives to the end. Searching it for garbage took a third of each export.
        gc.disable()
        import torch
        import torch._dynamo
        import torch.fx.experimental._config

        from . import device

        pytorchs_modules = set(sys.modules)

        # Later releases call these `recompile_limit`, and keep both names.
        torch._dynamo.config.cache_size_limit = torch._dynamo.config.accumulated_cache_size_limit = RECOMPILE_LIMIT
        # Two sizes that are equal in the first run need not be in the next.
        torch.fx.experimental._config.use_duck_shape = False
        torch.set_warn_always(True)
        # Each job has one core. Eager's own rounding depends on the number, and the reference has one.
        if "OMP_NUM_THREADS" not in os.environ:
            torch.set_num_threads(1)
        # A vendor's module may switch them on again, and they are then declared.
        device.switch_off_shortcuts()
        for module in self.imports:
            importlib.import_module(module)
        self.backend = self.find_backend()
        gc.freeze()
        gc.enable()
        self.device = torch.empty(1, device=self.device_name).device
        if self.device.type != "cpu":
            torch.set_default_device(self.device)
        self.shortcuts = device.shortcuts_in_use() if self.device.type != "cpu" else {}
        precision = {name: "on, and declared" if is_on else "off" for name, is_on in self.shortcuts.items()}
        chip = getattr(device.module_of(self.device), "get_device_name", lambda _: None)(self.device)
        own = ["onnxruntime", "onnxscript"] if self.kind == "onnx" else self.name.split(":")[:-1]
        vendors = [sys.modules[name.split(".")[0]] for name in [*self.imports, *own]]
        versions = {module.__name__: str(getattr(module, "__version__", "unknown")) for module in [torch, *vendors]}
        self.is_open = True
        return device.capacity(self.device) | {
            "protocol": 1,
            "device": f"{self.device} ({chip})" if chip else str(self.device),
            "family": self.device.type,
            "chip": chip,
            "versions": versions | precision | {"python": platform.python_version()},
            "capabilities": self.capabilities(),
            "files": files_of(set(sys.modules) - pytorchs_modules, vendors),
        }

    def has_lost_its_device(self) -> bool:
        from . import device

        return device.is_lost(self.device)

    def compile(self, request: Message) -> None:
        from . import compiled, exported, packages, runners

        if self.backend and self.kind != "torch":
            self.runner = exported.Exported(request, self.device, self.backend, self.has_static_shapes)
        elif self.backend:
            self.runner = compiled.Compiled(request, self.device, self.backend, self.name)
        elif self.is_inductor:
            with tempfile.TemporaryDirectory() as folder:
                packages.write(request, self.device, os.path.join(folder, "model"), self.options)
                self.runner = packages.Loaded(os.path.join(folder, "model"), self.device)
        else:
            self.runner = runners.Eager(request, self.device)

    def package(self, request: Message) -> None:
        from . import packages

        if not self.is_inductor:
            raise Refusal("unsupported", "only torch:inductor and torch:aoti make packages")
        packages.write(request, self.device, request["path"], self.options)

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
    channel, adapter = on_standard_streams(), Adapter(json.loads(sys.argv[2]))
    while request := channel.receive():
        try:
            reply = adapter.answer(request)
        except Refusal as refusal:
            reply = {"error": {"kind": refusal.kind, "message": str(refusal), "causes": refusal.causes}}
        except Exception as error:
            if request["type"] != "describe":
                traceback.print_exc()
            # Each call of a backend has its errors explained where it is made, so this one is the adapter's own.
            kind = "failed" if request["type"] == "describe" else "adapter"
            reply = {"error": {"kind": kind, "message": f"{type(error).__name__}: {error}"}}
        if "error" in reply and adapter.is_open:
            reply["error"]["lost"] = adapter.has_lost_its_device()
        channel.send(reply | {"id": request["id"]})
