"""IREE on the CPU, as `--device export:iree_backend:compile_program,capabilities=iree.yaml`."""

from collections.abc import Callable
from typing import Any

import ml_dtypes
import torch
from iree import runtime
from iree.turbine import aot


def to_numpy(tensor: torch.Tensor) -> Any:
    return (
        tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16) if tensor.dtype == torch.bfloat16 else tensor.numpy()
    )


def compile_program(program: torch.export.ExportedProgram) -> Callable[..., Any]:
    binary = aot.export(program).compile(save_to=None)
    config = runtime.Config("local-sync")
    module = runtime.load_vm_module(runtime.VmModule.copy_buffer(config.vm_instance, binary.map_memory()), config)
    return lambda *inputs: module.main(*map(to_numpy, inputs))
