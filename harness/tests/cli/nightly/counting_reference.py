#!/usr/bin/env -S python3 -I -S
"""Stands between the supervisor and REAL_REFERENCE, and notes the kind of each request in `requests`."""

import os
import socket
import subprocess

ours, theirs = socket.socketpair()
subprocess.Popen([os.environ["REAL_REFERENCE"]], stdin=theirs)
supervisor, worker = socket.socket(fileno=0).makefile("rwb"), ours.makefile("rwb")


def forward(source, destination):
    length = source.read(8)
    message = source.read(int.from_bytes(length, "little"))
    destination.write(length + message)
    destination.flush()
    return message


while request := forward(supervisor, worker):
    with open("requests", "a") as log:
        log.write("evaluate\n" if request[0] == 1 else "other\n")
    forward(worker, supervisor)
