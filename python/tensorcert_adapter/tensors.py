"""Tensors from the protocol's buffers, and back."""

import ctypes
from typing import Any

import torch

from .channel import Message
from .observation import own_work


def number(encoded: Any) -> bool | int | float | complex:
    if isinstance(encoded, int):
        return encoded
    return float(encoded["float"]) if "float" in encoded else complex(*map(float, encoded["complex"]))


def memory(data: bytes, device: torch.device) -> torch.Tensor:
    host = torch.empty(len(data), dtype=torch.uint8, device="cpu")
    ctypes.memmove(host.data_ptr(), data, len(data))
    return host.to(device)


def view(whole: torch.Tensor, tensor: Message, storage_offset: int = 0) -> torch.Tensor:
    """Its storage leaves out the guard memory, so that `as_strided` sees what the reference sees."""
    dtype, sizes, strides = getattr(torch, tensor["dtype"]), tensor["sizes"], tensor["strides"]
    span = 0 if 0 in sizes else 1 + sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True))
    start, end = tensor["offset"] - storage_offset, tensor["offset"] + span
    storage = whole.untyped_storage()[start * dtype.itemsize : end * dtype.itemsize]
    return torch.empty(0, dtype=dtype, device=whole.device).set_(storage, storage_offset, sizes, strides)


def constants(request: Message, device: torch.device) -> dict[str, torch.Tensor]:
    return {
        constant["name"]: view(memory(data, device), constant["tensor"])
        for constant, data in zip(request["constants"], request["buffers"], strict=True)
    }


class Inputs:
    """One run's arguments, and the whole buffers that they lie in."""

    def __init__(self, request: Message, storage_offsets: list[int], device: torch.device) -> None:
        self.buffers = [memory(data, device) for data in request["buffers"]]
        self.values = [
            view(self.buffers[given["tensor"]["buffer"]], given["tensor"], offset)
            if isinstance(given, dict) and "tensor" in given
            else number(given)
            for given, offset in zip(request["inputs"], storage_offsets, strict=True)
        ]


def cotangent(output: torch.Tensor, position: int, pattern: torch.Tensor) -> torch.Tensor:
    """It is cut on the host, so that it needs none of the device's kernels."""

    def part(is_imaginary: bool) -> torch.Tensor:
        places = torch.arange(output.numel(), device="cpu") + (2 * position + is_imaginary) * 1237
        return pattern.cpu()[places % len(pattern)].reshape(output.shape)

    values = torch.complex(part(False), part(True)) if output.is_complex() else part(False)
    return values.to(output.dtype).to(output.device)


def gradients(outputs: list[torch.Tensor], tracked: list[torch.Tensor], pattern: torch.Tensor) -> list[torch.Tensor]:
    with own_work():
        live = [(output, cotangent(output, at, pattern)) for at, output in enumerate(outputs) if output.requires_grad]
    if not live:
        return [torch.zeros_like(tensor) for tensor in tracked]
    differentiable, cotangents = zip(*live, strict=True)
    return list(torch.autograd.grad(differentiable, tracked, cotangents, materialize_grads=True))
