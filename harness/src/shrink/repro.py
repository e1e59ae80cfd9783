import cmath
import importlib
import inspect
import json  # noqa: F401
import math
import pkgutil
from math import inf, nan  # noqa: F401

import torch
import torch.nn.functional as F  # noqa: F401
from torch.fx.experimental.proxy_tensor import make_fx

aten, npu = torch.ops.aten, torch.ops.npu

# The case begins.
KIND, BACKEND, OPTIONS, DEVICE, IMPORTS, DYNAMIC, CONSTANTS, WORST = "", "", {}, "cpu", [], None, 0, None
model, runs = tuple, list
# The case ends.


def tensor(values, dtype, sizes, strides=None, offset=0):
    dense = torch.tensor(values, dtype=dtype).reshape(sizes)
    if strides is None:
        return dense
    length = offset + 1 + sum(size * stride for size, stride in zip(sizes, strides, strict=True))
    places = torch.arange(length).as_strided(sizes, strides, offset)
    return torch.zeros(length, dtype=dtype).index_put((places,), dense).as_strided(sizes, strides, offset)


def flattened(returned):
    return [returned] if torch.is_tensor(returned) else [y for item in returned for y in flattened(item)]


def results(function, given, weights):
    """The outputs, the gradients and the arguments afterwards, by name."""
    outputs = flattened(function(*given))
    tensors = {
        name: x for name, x in zip(inspect.signature(model).parameters, given, strict=True) if torch.is_tensor(x)
    }
    found = {f"output {at}": y for at, y in enumerate(outputs)}
    if tracked := {name: x for name, x in tensors.items() if x.requires_grad}:
        flowing = {at: y for at, y in enumerate(outputs) if y.requires_grad}
        parts = {at: torch.tensor(weights[2 * at]) + 1j * torch.tensor(weights[2 * at + 1]) for at in flowing}
        cotangents = [
            (parts[at] if y.is_complex() else parts[at].real).reshape(y.shape).to(y) for at, y in flowing.items()
        ]
        gradients = torch.autograd.grad(
            list(flowing.values()), list(tracked.values()), cotangents, materialize_grads=True
        )
        found |= {f"the gradient of `{name}`": gradient for name, gradient in zip(tracked, gradients, strict=True)}
    return found | {f"the mutated input `{name}`": x for name, x in tensors.items()}


def through_export(given, weights, names):
    """The results of these names, from one graph of dense tensors that writes to nothing."""
    tensors = [x.detach().contiguous() for x in given if torch.is_tensor(x)]

    def pure(*dense):
        copies = iter(x.clone() for x in dense)
        own = [next(copies).requires_grad_(x.requires_grad) if torch.is_tensor(x) else x for x in given]
        found = results(model, own, weights)
        return tuple(found[name].detach() for name in names)

    inputs, constants = tensors[: len(tensors) - CONSTANTS], tensors[len(tensors) - CONSTANTS :]
    function = make_fx(pure)(*tensors) if weights else pure
    module = type("Model", (torch.nn.Module,), {"forward": lambda _, *own: function(*own, *constants)})()
    program = torch.export.export(module, tuple(inputs)).run_decompositions({})
    compiled = (
        torch.onnx.export(program, verbose=False)
        if KIND == "onnx"
        else pkgutil.resolve_name(BACKEND)(program, **OPTIONS)
    )
    returned = compiled(*inputs)
    returned = returned if isinstance(returned, list | tuple) else [returned]
    return dict(zip(names, map(from_any, returned), strict=True))


def from_any(y):
    if torch.is_tensor(y):
        return y
    y = importlib.import_module("numpy").array(y)
    return torch.from_numpy(y.view("int16")).view(torch.bfloat16) if y.dtype.name == "bfloat16" else torch.from_numpy(y)


def sharing(found):
    """The pairs of results that start in one storage."""
    storages = {
        name: y.untyped_storage().data_ptr() for name, y in found.items() if y.numel() and "gradient" not in name
    }
    return {(a, b) for a in storages for b in storages if a < b and storages[a] == storages[b]}


def check_element(value, text, allowed, where):
    right = text == "True" if isinstance(value, bool) else type(value)(text)
    problem = f"{where} is {value}, and should be {right}, within {allowed}"
    assert value == right or abs(value - right) <= allowed or (cmath.isnan(value) and cmath.isnan(right)), problem
    if isinstance(value, float) and value == right == 0:
        assert math.copysign(1, value) == math.copysign(1, right), problem


def check(got, expected):
    for name, ours in got.items():
        assert (ours.dtype, ours.shape) == (expected[name].dtype, expected[name].shape), f"{name} has another type"
    if WORST:
        name, elements = WORST
        for index, text, allowed in elements:
            check_element(got[name][tuple(index)].item(), text, allowed, f"{name} at {index}")
        return
    for name, ours in got.items():
        torch.testing.assert_close(ours.detach().cpu(), expected[name].detach(), equal_nan=True, msg=f"{name} differs")
    if KIND == "torch":
        assert sharing(got) == sharing(expected), "other tensors share memory than in eager"


def main():
    torch.set_printoptions(precision=9, threshold=40)
    for module in IMPORTS:
        importlib.import_module(module)
    if KIND == "torch":
        backend = pkgutil.resolve_name(BACKEND) if ":" in BACKEND else BACKEND
        options = {"backend": backend, "dynamic": DYNAMIC, "options": OPTIONS or None}
        compiled = model if backend == "eager" else torch.compile(model, **options)
    earlier, got = [], {}
    with torch.device(DEVICE):
        on_device = list(runs())
    for (given, weights), (own, _) in zip(runs(), on_device, strict=True):
        earlier = [(y, y.clone()) for y in got.values()]
        expected = results(model, given, weights)
        if KIND == "torch":
            with torch.device(DEVICE):
                got = results(compiled, own, weights)
        elif KIND:
            got = through_export(
                own, weights, [WORST[0]] if WORST else [name for name in expected if "mutated" not in name]
            )
    shown = WORST[0] if WORST else "output 0"
    print("eager:", expected[shown])
    if KIND:
        print(f"{BACKEND}:", got[shown])
        check(got, expected)
        for now, then in earlier:
            torch.testing.assert_close(
                now, then, rtol=0, atol=0, equal_nan=True, msg="an earlier result was overwritten"
            )


main()
