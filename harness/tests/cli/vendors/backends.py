"""A vendor's module: `torch.compile` backends, and an operator."""

import torch

__version__ = "1.2.3"


def wrong_sine(graph, examples):
    for node in graph.graph.nodes:
        if node.target in ("sin", torch.sin, torch.ops.aten.sin, torch.ops.aten.sin.default):
            node.op, node.target = "call_function", torch.tanh
    graph.recompile()
    return lambda *arguments: graph(*arguments)


def specialising(graph, examples):
    for example in examples:
        if isinstance(example, torch.SymInt):
            int(example)
    return lambda *arguments: graph(*arguments)


def lazy(graph, examples):
    return graph.forward


def failing(graph, examples):
    raise RuntimeError("no kernel for this graph")


@torch.library.custom_op("acme::double", mutates_args=())
def double(x: torch.Tensor) -> torch.Tensor:
    return x * 3


double.register_fake(torch.empty_like)
