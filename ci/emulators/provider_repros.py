"""Shows each fault in the expectations beside this file with ONNX Runtime alone: the provider against the CPU's own.

Usage: provider_repros.py qnn|openvino [NAME]. It exits 1 if one of them no longer shows. Each runs in a process of its
own, because a provider may crash.
"""

import os
import subprocess
import sys
from typing import Any

import numpy
import onnx.parser

AGREES = 3
# Each is a graph in ONNX's text format, and how far its result may be off, as a share of the result.
# Its float inputs run evenly from -3 to 3, and every other bool is true.
Repro = tuple[str, float]
FOUR_HALF_ULPS, SIXTEEN_ULPS = 4 * 2**-10, 16 * 2**-23


def function(name: str, allowed: float) -> Repro:
    return f"(float[769] x) => (float[769] y) {{ y = {name}(x) }}", allowed


REPROS: dict[str, dict[str, Repro]] = {
    "qnn": {
        "gather_of_rank_5": (
            "(float[19, 1, 3, 3, 5] x) => (float[3, 1, 3, 3, 5] y) <int64[3] i = {1, 0, 1}> { y = Gather(x, i) }",
            FOUR_HALF_ULPS,
        ),
        "convolution_in_3d": (
            """(float[1, 4, 5, 5, 19] x, float[6, 2, 2, 3, 2] w) => (float[1, 6, 6, 3, 19] y)
            { y = Conv<group = 2, dilations = [1, 1, 2], strides = [1, 2, 1], pads = [1, 1, 1, 1, 1, 1]>(x, w) }""",
            1,
        ),
        "stale_padding": (
            """(bool[3, 3] c, float[3, 3] a, float[3, 3] b, bool[3, 2] d, float[3, 2] e) => (float[3, 3] y)
            <int64[1] start = {0}, int64[1] end = {2}, int64[1] one = {1}, bool[1, 2] first = {1, 0},
             int64[4] pads = {0, 0, 0, 1}, float zero = {0}> {
                whole = Where(c, a, b)
                part = Slice(whole, start, end, one, one)
                twice = Add(part, part)
                weighted = Where(first, part, twice)
                not_d = Not(d)
                chosen = Where(not_d, weighted, e)
                y = Pad(chosen, pads, zero)
            }""",
            FOUR_HALF_ULPS,
        ),
        "power_of_zero": (
            """(float[3] p) => (float[3] y) <float[3] x = {1, 1, -0.0}, float three = {3}>
            { q = Div(p, three) y = Pow(x, q) }""",
            FOUR_HALF_ULPS,
        ),
        "broadcast_selection": (
            """(bool[1, 4, 6, 3, 3] c, float[3, 4, 6, 3, 3] x) => (float[3, 4, 6, 3, 3] y)
            <float zero = {0}> { y = Where(c, zero, x) }""",
            FOUR_HALF_ULPS,
        ),
        "sine": function("Sin", FOUR_HALF_ULPS),
        "cosine": function("Cos", FOUR_HALF_ULPS),
        "tangent": function("Tan", FOUR_HALF_ULPS),
        "arc_tangent": function("Atan", FOUR_HALF_ULPS),
    },
    "openvino": {
        "constant_output": (
            "(float[3] x) => (float[3] y, float[3] z) <float[3] k = {1, 2, 3}> { y = Neg(x) z = Neg(k) }",
            0,
        ),
        "error_function": function("Erf", SIXTEEN_ULPS),
    },
}


def on_the_provider(vendor: str, model: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    if vendor == "openvino":
        providers = [("OpenVINOExecutionProvider", {"device_type": "CPU"})]
        return onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)
    import onnxruntime_qnn

    onnxruntime.register_execution_provider_library("QNNExecutionProvider", onnxruntime_qnn.get_library_path())
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == "QNNExecutionProvider"]
    options.add_provider_for_devices(devices[:1], {"backend_type": "htp", "soc_model": "60"})
    return onnxruntime.InferenceSession(model, options, enable_fallback=False)


def data_for(given: Any) -> Any:
    count = int(numpy.prod(given.shape))
    values = numpy.arange(count) % 2 == 0 if "bool" in given.type else numpy.linspace(-3, 3, count, dtype="float32")
    return values.reshape(given.shape)


def show(vendor: str, name: str) -> int:
    import onnxruntime

    text, allowed = REPROS[vendor][name]
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> repro {text}').SerializeToString()
    on_the_cpu = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    inputs = {given.name: data_for(given) for given in on_the_cpu.get_inputs()}
    right = on_the_cpu.run(None, inputs)[0].flatten()
    try:
        got = on_the_provider(vendor, model).run(None, inputs)[0].flatten()
    except Exception as error:
        print(f"{name}: it raises {' '.join(str(error).split())[-160:]}")
        return 0
    excess = numpy.abs(got - right) - allowed * numpy.abs(right)
    if excess.max() <= 0:
        print(f"{name}: it agrees with the CPU's provider")
        return AGREES
    print(f"{name}: element {excess.argmax()} is {got[excess.argmax()]}, and on the CPU {right[excess.argmax()]}")
    return 0


def main() -> int:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    vendor, *names = sys.argv[1:]
    if names:
        return show(vendor, names[0])
    statuses = []
    for name in REPROS[vendor]:
        child = subprocess.run([sys.executable, __file__, vendor, name], capture_output=True, text=True)
        lines = [line for line in child.stdout.splitlines() if line.startswith(f"{name}: ")]
        print(lines[-1] if lines else f"{name}: its process ends with {child.returncode}: {child.stderr[-200:]}")
        statuses.append(child.returncode)
    # A status below 0 is a signal, by which the provider has crashed.
    return int(any(status > 0 for status in statuses))


if __name__ == "__main__":
    sys.exit(main())
