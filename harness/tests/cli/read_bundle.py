"""Reads two tensors of a bundle as a vendor would: with tar and safetensors alone."""

import json
import sys
import tarfile

from safetensors.numpy import load

with tarfile.open(sys.argv[1]) as bundle:
    (folder,) = json.load(bundle.extractfile("manifest.json"))["cases"].values()
    tensors = load(bundle.extractfile(f"{folder}/tensors.safetensors").read())
for name in ("constant/bias", "step7/input/calls"):
    print(f"{name}: {tensors[name].tolist()}")
