"""`torch.compile` backends whose first answer is right, and that are wrong all the same."""

import torch


def backend(wrap):
    """Makes a backend of a function of the graph, what has been kept for it, and one call's arguments."""

    def compile_graph(graph, _):
        kept = {}
        return lambda *arguments: wrap(graph, kept, arguments)

    return compile_graph


def draws(graph):
    return any(word in str(node.target) for node in graph.graph.nodes for word in ("rand", "dropout"))


@backend
def first_answer_for_each_shape(graph, kept, arguments):
    shapes = str([getattr(argument, "shape", None) for argument in arguments])
    return [output.clone() for output in kept.setdefault(shapes, graph(*arguments))]


@backend
def zeroes_the_weights(graph, kept, arguments):
    outputs = graph(*arguments)
    for node, argument in zip(graph.graph.find_nodes(op="placeholder"), arguments, strict=True):
        if "constant" in node.name:
            argument.data.zero_()
    return outputs


@backend
def zeroes_earlier_outputs(graph, kept, arguments):
    for output in kept.get("outputs", []):
        output.data.zero_()
    kept["outputs"] = [output.clone() for output in graph(*arguments)]
    return list(kept["outputs"])


@backend
def clone_is_the_input(graph, kept, arguments):
    def first_equal(output, candidates):
        return next(other for other in candidates if other.shape == output.shape and other.equal(output))

    outputs = graph(*arguments)
    return [first_equal(output, [*arguments, *outputs]) for output in outputs]


@backend
def column_major(graph, kept, arguments):
    def turned(output):
        backwards = list(reversed(range(output.ndim)))
        return output.permute(backwards).clone(memory_format=torch.contiguous_format).permute(backwards)

    return [turned(output) for output in graph(*arguments)]


@backend
def same_draws_every_call(graph, kept, arguments):
    torch.manual_seed(0)
    return graph(*arguments)


def wrong_when_fused(change):
    """It is right whenever it must return the draws too."""

    @backend
    def wrong(graph, kept, arguments):
        outputs = graph(*arguments)
        return [change(outputs[0])] if draws(graph) and len(outputs) == 1 else outputs

    return wrong


fused_noise_is_nan = wrong_when_fused(lambda output: output * float("nan"))
fused_noise_is_a_little_large = wrong_when_fused(lambda output: output * 1.1)


def supports_nothing(graph, examples):
    raise NotImplementedError("unknown operator")


@backend
def runs_nothing(graph, kept, arguments):
    raise RuntimeError("the kernel is missing")
