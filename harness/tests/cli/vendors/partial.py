"""Backends that do a part of the work with NumPy, and leave or decline the rest."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch


class Sines(torch.fx.Interpreter):
    """It computes each sine itself."""

    def call_method(self, target, args, kwargs):
        if target == "sin":
            return torch.from_numpy(np.sin(args[0].detach().numpy()))
        return super().call_method(target, args, kwargs)


def sines(graph, examples):
    return Sines(graph).run


def eager_on_a_thread(graph, examples):
    return lambda *arguments: ThreadPoolExecutor(1).submit(graph, *arguments).result()


def confessing(graph, examples):
    def run(*arguments):
        return Sines(graph).run(*arguments)

    run.fallback_ops, run.all_fell_back = ["aten.sin"], True
    return run


class Lacking(Exception):
    pass


def declining(graph, examples, options):
    if options != {"level": 3, "name": "fast"}:
        raise ValueError(options)
    if "cos" in graph.code:
        raise NotImplementedError("no kernel for cos")
    if "exp" in graph.code:
        raise Lacking("not in the library")
    return Sines(graph).run


def failing_to_export(program):
    with open("compiles", "a") as log:
        log.write("once\n")
    print("no kernel", file=sys.stderr, flush=True)
    raise RuntimeError("see the output")


def exported(program, drops_writes=False, static=False):
    """Runs a program in eager, after a check of what an `export:` function is promised."""
    calls = [node.target for node in program.graph.nodes if node.op == "call_function"]
    assert not any(call._schema.is_mutable for call in calls if hasattr(call, "_schema"))
    if static and program.range_constraints:
        raise NotImplementedError("dynamic shapes")

    def run(*inputs):
        assert all(x.is_contiguous() and not x.requires_grad for x in inputs)
        outputs = [y.numpy() for y in program.module()(*inputs)]
        return [*outputs[:-1], inputs[0]] if drops_writes else outputs

    return run
