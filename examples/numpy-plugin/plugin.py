#!/usr/bin/env python3
"""A whole tensorcert plugin: it runs float32 models with NumPy. docs/plugins.md describes the protocol."""

import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

Message = dict[str, Any]


def reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    def reduce(self: Any, dim: list[int] | None = None, keepdim: bool = False, dtype: None = None) -> Any:
        return function(self, axis=tuple(dim) if dim and self.ndim else None, keepdims=keepdim)

    return reduce


def sliced(self: Any, dim: int, start: int | None, end: int | None, step: int) -> Any:
    return self[(slice(None),) * (dim % self.ndim) + (slice(start, end, step),)]


def add_in_place(self: Any, other: Any, alpha: float) -> Any:
    return np.add(self, alpha * other, out=self)


# A call's arguments arrive by the names in ATen's schema.
OPS: dict[str, Callable[..., Any]] = {
    "aten.add.Tensor": lambda self, other, alpha: self + alpha * other,
    "aten.add.Scalar": lambda self, other, alpha: self + alpha * other,
    "aten.add_.Tensor": add_in_place,
    "aten.add_.Scalar": add_in_place,
    "aten.mul.Tensor": lambda self, other: self * other,
    "aten.mul.Scalar": lambda self, other: self * other,
    "aten.div.Tensor": lambda self, other: self / other,
    "aten.div.Scalar": lambda self, other: self / other,
    "aten.sub.Tensor": lambda self, other, alpha: self - alpha * other,
    "aten.neg.default": lambda self: -self,
    "aten.exp.default": lambda self: np.exp(self),
    "aten.log.default": lambda self: np.log(self),
    "aten.sin.default": lambda self: np.sin(self),
    "aten.cos.default": lambda self: np.cos(self),
    "aten.rsqrt.default": lambda self: 1 / np.sqrt(self),
    "aten.sigmoid.default": lambda self: 1 / (1 + np.exp(-self)),
    "aten.relu.default": lambda self: np.where(self < 0, 0, self),
    "aten.sum.dim_IntList": reduction(np.sum),
    "aten.mean.dim": reduction(np.mean),
    "aten.amax.default": reduction(np.max),
    "aten.matmul.default": lambda self, other: self @ other,
    "aten.mm.default": lambda self, mat2: self @ mat2,
    "aten.contiguous.default": lambda self, memory_format: self,
    "aten.t.default": lambda self: self.T,
    "aten.transpose.int": lambda self, dim0, dim1: self.swapaxes(dim0, dim1),
    "aten.slice.Tensor": sliced,
    "aten.cat.default": lambda tensors, dim: np.concatenate(tensors, dim),
    "aten.sym_size.int": lambda self, dim: self.shape[dim],
}

DESCRIPTION = {
    "protocol": 1,
    "device": "NumPy on the CPU",
    "versions": {"numpy": np.__version__},
    "capabilities": {
        "ops": list(OPS),
        "decompose": ["aten.linear", "aten.rms_norm", "aten.silu", "aten.softmax"],
        "dtypes": ["float32"],
        "memory": {"shown": True},
    },
}


def decode(arg: Any, values: dict[int, Any], buffers: list[bytearray]) -> Any:
    match arg:
        case list():
            return [decode(item, values, buffers) for item in arg]
        case {"value": number}:
            return values[number]
        case {"float": number}:
            return float(number)
        case {"tensor": tensor}:
            # A view, so that a write to an input lands in its buffer. Offsets and strides count elements.
            strides = [4 * stride for stride in tensor["strides"]]
            return np.ndarray(tensor["sizes"], "<f4", buffers[tensor["buffer"]], 4 * tensor["offset"], strides)
    return arg


def encode(array: Any, buffers: list[Any]) -> Message:
    dense = np.array(array, order="C")
    buffers.append(dense.tobytes())
    strides = [stride // 4 for stride in dense.strides]
    return {"buffer": len(buffers) - 1, "dtype": "float32", "offset": 0, "sizes": dense.shape, "strides": strides}


def run(model: Message, request: Message) -> Message:
    buffers = request["buffers"]
    weights = {constant["name"]: decode(constant, {}, model["buffers"]) for constant in model["constants"]}
    # A model may write to its constants, but not for the next run.
    constants = [weight.copy() for weight in weights.values()]
    values = dict(enumerate(decode(request["inputs"], {}, buffers) + constants))
    for call in model["calls"]:
        result = OPS[call["op"]](**{name: decode(arg, values, []) for name, arg in call["args"]})
        for declared in call["results"]:
            values[declared["value"]] = np.asarray(result, "<f4") if "dtype" in declared else result
    earlier, model["results"] = model["results"], [values[value].copy() for value in model["outputs"]]
    return {
        "outputs": [encode(result, buffers) for result in model["results"]],
        # The run must have left these two as they were.
        "earlier_outputs": [encode(result, buffers) for result in earlier],
        "constants": [{"name": name, "tensor": encode(weight, buffers)} for name, weight in weights.items()],
        "buffers": buffers,
    }


def error(kind: str, message: object) -> Message:
    return {"error": {"kind": kind, "message": str(message)}}


def answer(request: Message, model: Message) -> Message:
    match request["type"]:
        case "describe":
            return DESCRIPTION
        case "compile":
            if unknown := [call["op"] for call in request["calls"] if call["op"] not in OPS]:
                return error("unsupported", f"there is no {unknown[0]}")
            model.update(request, results=[])
        case "run":
            try:
                return run(model, request)
            except (ValueError, IndexError) as refusal:
                return error("invalid", refusal)
        case "release":
            model.clear()
        case other if other != "ping":
            return error("unsupported", f"there is no request `{other}`")
    return {}


def main() -> None:
    np.seterr(all="ignore")
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    # Standard output carries the replies, so `print` must go elsewhere.
    sys.stdout = sys.stderr
    model: Message = {}
    while line := requests.readline():
        request = json.loads(line)
        request["buffers"] = [bytearray(requests.read(length)) for length in request["buffers"]]
        reply = answer(request, model)
        buffers = reply.get("buffers", [])
        replies.write(json.dumps(reply | {"id": request["id"], "buffers": list(map(len, buffers))}).encode() + b"\n")
        replies.writelines(buffers)
        replies.flush()


if __name__ == "__main__":
    main()
