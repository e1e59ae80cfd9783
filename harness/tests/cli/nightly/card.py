#!/usr/bin/env -S python3 -I -S
"""Runs `return x * N`, and notes each N in `ran`. A file named `N.FAULT` makes it commit that fault."""

import json
import os
import struct
import subprocess
import sys
import time
from pathlib import Path

requests, replies = sys.stdin.buffer, sys.stdout.buffer


def has(fault):
    return Path(f"{number}.{fault}").exists()


def values_of(request, buffers):
    return struct.unpack_from("<8f", buffers[0], 4 * request["inputs"][0]["tensor"]["offset"])


while line := requests.readline():
    request = json.loads(line)
    buffers = [requests.read(length) for length in request["buffers"]]
    reply = {"id": request["id"]}
    if request["type"] == "describe":
        reply |= {"protocol": 1, "device": "a card"}
    elif request["type"] == "compile":
        number = dict(request["calls"][0]["args"])["other"]
        with open("ran", "a") as log:
            log.write(f"{number}\n")
        runs = 0
        if has("slow"):
            time.sleep(5)
        if has("meet"):
            Path(f"{number}.here").touch()
            time.sleep(1)
            if len(list(Path().glob("*.here"))) > 1:
                Path("met").touch()
        if has("hog"):
            hoard = b"x" * 2**30
            time.sleep(60)
        if has("wedge"):
            Path("wedged").touch()
        if has("crash") or Path("wedged").exists():
            os._exit(3)
        if has("flood"):
            for _ in range(200):
                os.write(2, b"x" * 2**20)
            Path("kept").write_text(str(os.fstat(2).st_size))
        if has("spawn"):
            Path("helper.pid").write_text(str(subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL).pid))
        if has("hang"):
            Path("pids").write_text(f"{os.getpid()} {os.getppid()}")
        while has("hang"):
            Path("hanging").touch()
            time.sleep(0.05)
        for kind in ("failed", "unsupported"):
            if has(kind):
                reply["error"] = {"kind": kind, "message": Path(f"{number}.{kind}").read_text()}
    elif request["type"] == "run" and (has("late") or (has("picky") and values_of(request, buffers)[0] > 0)):
        reply["error"] = {"kind": "compile", "message": "no kernel"}
    elif request["type"] == "run":
        values = values_of(request, buffers)
        runs += 1
        is_wrong = has("wrong") or (has("unsigned") and values[0] < 0) or (has("worn") and runs > 4)
        factor = number * (1 + 2.4e-7 * has("coarse") + 0.01 * is_wrong)
        buffers.append(struct.pack("<8f", *(value * factor for value in values)))
        reply["outputs"] = [{"buffer": len(buffers) - 1, "dtype": "float32", "offset": 0, "sizes": [8], "strides": [1]}]
    elif request["type"] == "release":
        Path(f"{number}.here").unlink(missing_ok=True)
        if has("crash_on_release"):
            os._exit(3)
        if has("fall_back"):
            reply |= {"fallback_ops": ["aten.mul.Tensor"], "all_fell_back": True}
    replies.write(json.dumps(reply | {"buffers": list(map(len, buffers))}).encode() + b"\n" + b"".join(buffers))
    replies.flush()
