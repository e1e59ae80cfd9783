"""A vendor's module: `torch.compile` backends, and an operator."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode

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


class Choosing(TorchDispatchMode):
    """Makes other choices than eager: ones that PyTorch allows, or if `cheats` ones that it does not."""

    def __init__(self, cheats):
        super().__init__()
        self.cheats = cheats

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, op.overloadpacket.__name__
        if name in ("sort", "topk", "argmax") and (self.cheats or not (kwargs.get("stable") or name == "argmax")):
            result, last = op(args[0].flip(-1), *args[1:], **kwargs), args[0].shape[-1] - 1
            if name == "argmax":
                return last - result
            values, indices = result
            return values, (last - indices).clamp(min=1) if self.cheats and name == "topk" else last - indices
        if name == "scatter":
            x, dim, index, source = args
            mean = x.scatter_reduce(dim, index, source, "mean", include_self=False)
            return mean if self.cheats else op(x, dim, index.flip(0), source.flip(0))
        if name == "empty" and not self.cheats:
            return op(*args, **kwargs).fill_(-1e30)
        if self.cheats and name == "rand":
            return op(*args, **kwargs) ** 1.5
        if self.cheats and name == "randn":
            return op([1, args[0][1]], **kwargs).repeat(args[0][0], 1)
        if self.cheats and name == "div_":
            return args[0]
        return op(*args, **kwargs)


def choosing(cheats):
    def backend(graph, _):
        def run(*arguments):
            with Choosing(cheats):
                return graph(*arguments)

        return run

    return backend


other_choices, wrong_choices = choosing(False), choosing(True)
