"""Sends each model in a folder through ONNX's own checker, with full shape inference."""

import sys
from pathlib import Path

import onnx

paths = sorted(Path(sys.argv[1]).glob("*.onnx"))
problems = []
for path in paths:
    try:
        onnx.checker.check_model(path, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        problems.append(f"{path}: {error}")
if problems or not paths:
    sys.exit("\n".join(problems) or f"{sys.argv[1]} holds no model")
print(f"{len(paths)} valid ONNX models")
