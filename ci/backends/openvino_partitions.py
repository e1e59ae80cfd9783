"""Holds what tensorcert reports as fallen back against OpenVINO's own partitions.

As a backend, it is OpenVINO's, and tells in `fallback_ops` what that says of itself. As a script, it compares the two
accounts in a run's results.
"""

import json
import operator
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

LEAST_AGREEMENT = 0.98
# How much of a graph OpenVINO ran.
NOTHING, PART, ALL = "partitions.nothing", "partitions.part", "partitions.all"


def computes(node: Any) -> bool:
    """Whether it is a call outside the partitions that does more than move or view data."""
    if node.op != "call_function" or node.target is operator.getitem or not hasattr(node.target, "is_view"):
        return False
    moves = ("copy", "clone", "empty", "zero", "ones", "fill_", "scalar", "sym_", "assert", "unsafe_view")
    return not node.target.is_view and not any(word in str(node.target) for word in moves)


class Partitioned:
    def __init__(self, compiled: Callable[..., Any], execute: Any) -> None:
        self.compiled, self.execute = compiled, execute
        self.fallback_ops: list[str] = []

    def __call__(self, *arguments: Any) -> Any:
        graphs: list[Any] = []
        run = self.execute.openvino_execute_partitioned

        def recording(graph: Any, *given: Any, **options: Any) -> Any:
            graphs.append(graph)
            return run(graph, *given, **options)

        self.execute.openvino_execute_partitioned = recording
        try:
            outputs = self.compiled(*arguments)
        finally:
            self.execute.openvino_execute_partitioned = run
        parts = [part for graph in graphs for part in graph.children() if hasattr(part, "perm_fallback")]
        rest = graphs + [part.gm for part in parts if part.perm_fallback]
        is_partial = any(computes(node) for graph in rest for node in graph.graph.nodes)
        self.fallback_ops = [NOTHING if all(part.perm_fallback for part in parts) else PART if is_partial else ALL]
        return outputs


def backend(graph: Any, examples: list[Any], options: dict[str, Any] | None = None) -> Partitioned:
    from openvino.frontend.pytorch.torchdynamo import backend, execute

    return Partitioned(backend.openvino(graph, examples, options=options), execute)


def main(results: Path) -> None:
    compared = agreeing = 0
    for case in json.loads(results.read_text())["cases"]:
        operators = set(case.get("fallback_ops", []))
        if theirs := operators & {NOTHING, PART, ALL}:
            ours = NOTHING if case.get("fell_back") else PART if operators - theirs else ALL
            compared += 1
            agreeing += ours in theirs
            if ours not in theirs:
                print(f"{case['id']}: {ours} by tensorcert, beside {sorted(operators)}")
    print(f"{agreeing} of {compared} right results agree with OpenVINO's partitions")
    sys.exit(not compared or agreeing < LEAST_AGREEMENT * compared)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
