import importlib
import math  # noqa: F401
import pkgutil
from math import inf, nan  # noqa: F401

import torch
import torch.nn.functional as F  # noqa: F401

aten, npu = torch.ops.aten, torch.ops.npu

# The case begins.
BACKEND, DEVICE, DYNAMIC, IMPORTS, COTANGENTS, model, arguments = "", "cpu", False, [], [], tuple, list
# The case ends.


def tensor(values, dtype, sizes, strides=None, offset=0):
    dense = torch.tensor(values, dtype=dtype).reshape(sizes)
    if strides is None:
        return dense
    length = offset + 1 + sum(size * stride for size, stride in zip(sizes, strides, strict=True))
    places = torch.arange(length).as_strided(sizes, strides, offset)
    return torch.zeros(length, dtype=dtype).index_put((places,), dense).as_strided(sizes, strides, offset)


def run(function):
    """The outputs, the gradients, and the inputs afterwards."""
    given = arguments()
    outputs = function(*given)
    outputs = [outputs] if torch.is_tensor(outputs) else list(outputs)
    tensors = [value for value in given if torch.is_tensor(value)]
    tracked, flowing = ([x for x in group if x.requires_grad] for group in (tensors, outputs))
    if tracked and flowing:
        weights = [torch.tensor(COTANGENTS).repeat(y.numel())[: y.numel()].reshape(y.shape).to(y) for y in flowing]
        outputs += torch.autograd.grad(flowing, tracked, weights, materialize_grads=True)
    return [value.detach().cpu() for value in outputs + tensors]


torch.set_printoptions(precision=9, threshold=40)
expected = run(model)
print("eager:", expected[0])
if BACKEND:
    for module in IMPORTS:
        importlib.import_module(module)
    backend = pkgutil.resolve_name(BACKEND) if ":" in BACKEND else BACKEND
    with torch.device(DEVICE):
        got = run(model if backend == "eager" else torch.compile(model, backend=backend, dynamic=DYNAMIC))
    print(f"{BACKEND}:", got[0])
    for ours, eagers in zip(got, expected, strict=True):
        # An absolute tolerance would hide the errors of small results.
        epsilon = torch.finfo(eagers.dtype).eps if eagers.is_floating_point() or eagers.is_complex() else 0
        torch.testing.assert_close(ours, eagers, rtol=2 * epsilon, atol=0, equal_nan=True)
        if eagers.is_floating_point():
            assert torch.equal(ours.signbit()[eagers == 0], eagers.signbit()[eagers == 0]), "the sign of zero differs"
