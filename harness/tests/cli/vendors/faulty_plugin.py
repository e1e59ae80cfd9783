"""Runs `return x * N`, and for most N commits one random fault. `injected` gets N and the outcome that is due."""

import json
import os
import random
import signal
import struct
import sys
import time

requests, replies = sys.stdin.buffer, sys.stdout.buffer


def write(data):
    replies.write(data)
    replies.flush()


def send(reply, buffers, **changes):
    write(json.dumps(reply | {"buffers": list(map(len, buffers))} | changes).encode() + b"\n" + b"".join(buffers))


def then_exit(*_):
    os._exit(0)


def with_output(reply, **changes):
    return reply | {"outputs": [reply["outputs"][0] | changes]}


ANYWHERE = [
    ("crash", lambda reply, buffers: os._exit(3)),
    ("crash", lambda reply, buffers: os.kill(os.getpid(), signal.SIGKILL)),
    ("crash", lambda reply, buffers: then_exit(write(b'{"id": '))),
    ("crash", lambda reply, buffers: (write(b"loading the driver\n"), send(reply, buffers))),
    ("crash", lambda reply, buffers: write(b"\xff\x00" + random.randbytes(50))),
    ("crash", lambda reply, buffers: (send(reply, buffers), write(b"done\n"))),
    ("crash", lambda reply, buffers: (send(reply, buffers), send(reply, buffers))),
    ("crash", lambda reply, buffers: then_exit(send(reply, buffers))),
    ("crash", lambda reply, buffers: send(reply | {"id": 0}, buffers)),
    ("crash", lambda reply, buffers: send(reply | {"error": "oops"}, buffers)),
    ("crash", lambda reply, buffers: write(json.dumps(reply | {"buffers": [2**60]}).encode() + b"\n")),
    ("crash", lambda reply, buffers: then_exit(write(json.dumps(reply | {"buffers": [99]}).encode() + b"\n"))),
]
IN_A_RUN = [
    ("run", lambda reply, buffers: (send(reply, [buffers[0], buffers[1][:4]]), write(buffers[1][4:]))),
    ("crash", lambda reply, buffers: send(with_output(reply, sizes=[-8]), buffers)),
    ("mismatch", lambda reply, buffers: send(reply, [buffers[0], buffers[1][:-4] + struct.pack("<f", -1)])),
    ("mismatch", lambda reply, buffers: send(reply, [b"\x01" + buffers[0][1:-1] + b"\x02", buffers[1]])),
    ("mismatch", lambda reply, buffers: send(with_output(reply, sizes=[7]), buffers)),
    ("mismatch", lambda reply, buffers: send(with_output(reply, dtype="int32"), buffers)),
    ("mismatch", lambda reply, buffers: send(reply | {"outputs": []}, buffers)),
    ("run", lambda reply, buffers: send(with_output(reply, sizes=[9]), buffers)),
    ("run", lambda reply, buffers: send(with_output(reply, strides=[2**62]), buffers)),
    ("run", lambda reply, buffers: send(with_output(reply, buffer=5), buffers)),
    ("run", lambda reply, buffers: send(reply, [b"", buffers[1]])),
    ("run", lambda reply, buffers: send({"id": reply["id"], "error": {"kind": "device-lost", "message": "x"}}, [])),
]
HANGS = [
    ("timeout", lambda reply, buffers: time.sleep(600)),
    ("timeout", lambda reply, buffers: write(json.dumps(reply | {"buffers": [99]}).encode() + b"\n")),
]
# After a case's last answer, so that no case may be blamed.
BETWEEN_CASES = [
    ("pass", lambda reply, buffers: then_exit(send(reply, buffers))),
    ("pass", lambda reply, buffers: (send(reply, buffers), write(b"idle\n"))),
]


def plan(number):
    random.seed(number)
    stage = random.choice(["compile", "run", "run", "release"])
    if number % 5 == 0:
        return ("ping", *random.choice(BETWEEN_CASES)) if number % 25 == 0 else (None, None, None)
    return stage, *random.choice(HANGS if number % 150 == 1 else ANYWHERE + IN_A_RUN * (stage == "run"))


stage = None
while line := requests.readline():
    request = json.loads(line)
    buffers = [requests.read(length) for length in request["buffers"]]
    reply = {"id": request["id"]}
    if request["type"] == "describe":
        reply |= {"protocol": 1, "device": "a faulty card"}
    elif request["type"] == "compile":
        number = dict(request["calls"][0]["args"])["other"]
        stage, outcome, fault = plan(number)
    elif request["type"] == "run":
        values = struct.unpack_from("<8f", buffers[0], 4 * request["inputs"][0]["tensor"]["offset"])
        buffers.append(struct.pack("<8f", *(value * number for value in values)))
        reply["outputs"] = [{"buffer": 1, "dtype": "float32", "offset": 0, "sizes": [8], "strides": [1]}]
    if request["type"] == stage:
        with open("injected", "a") as log:
            log.write(f"{number} {outcome}\n")
        stage = None
        fault(reply, buffers)
    else:
        send(reply, buffers)
