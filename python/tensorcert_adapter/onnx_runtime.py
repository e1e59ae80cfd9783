"""`onnx:` devices: `torch.onnx.export`, and then one execution provider of ONNX Runtime."""

import logging
import os
from collections.abc import Callable
from typing import Any

import torch

# How the exporter and the runtime say that they lack an operator, or lack it for a dtype.
DECLINES_WITH = [
    "torch.onnx._internal.exporter._errors.DispatchError",
    "onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented",
    "onnxruntime.*: *Type Error: Type '*' of input parameter * is invalid",
    "onnxruntime.*: *data type is not supported with",
    "onnxruntime.*: *but fallback to CPU EP has been explicitly disabled",
]


def runtime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    # The exporter would warn at each model that torchvision is missing.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    onnxruntime.disable_telemetry_events()
    return onnxruntime


def provider_named(name: str) -> str:
    """`cpu` and `CPUExecutionProvider` are both that one."""
    available: list[str] = runtime().get_available_providers()
    for provider in available:
        if name.lower() in (provider.lower(), provider.lower().removesuffix("executionprovider")):
            return provider
    raise ValueError(f"ONNX Runtime has no provider `{name}`; it has {', '.join(available)}")


def compile_program(program: Any, provider: str, **options: Any) -> Callable[..., Any]:
    """`opset_version` is for the exporter, and all other options are the provider's."""
    settings = runtime().SessionOptions()
    settings.log_severity_level = 4
    settings.intra_op_num_threads = torch.get_num_threads()
    if provider != "CPUExecutionProvider":
        settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    model = torch.onnx.export(program, opset_version=options.pop("opset_version", None), verbose=False)
    providers = [(provider, {key: str(value) for key, value in options.items()})]
    model.initialize_inference_session(lambda source: runtime().InferenceSession(source, settings, providers))
    declared = [node.meta.get("val") for node in program.graph.output_node().args[0]]

    def run(*inputs: torch.Tensor) -> list[torch.Tensor]:
        # The exporter makes a last dim of two reals of each complex number.
        return [
            torch.view_as_complex(output) if isinstance(due, torch.Tensor) and due.is_complex() else output
            for output, due in zip(model(*inputs), declared, strict=True)
        ]

    return run
