"""The plugin protocol's framing, on pipes that nothing else in this process can reach."""

import json
import os
from typing import Any

Message = dict[str, Any]


class Refusal(Exception):
    """An error with one of the protocol's kinds."""

    def __init__(self, kind: str, message: str, causes: list[str] | None = None) -> None:
        super().__init__(message)
        self.kind, self.causes = kind, causes or []


class Channel:
    def __init__(self) -> None:
        self.requests, self.replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        # Drivers and compilers print, and start children that read.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def receive(self) -> Message | None:
        """Its `buffers` are the bytes themselves."""
        if not (line := self.requests.readline()):
            return None
        request: Message = json.loads(line)
        return request | {"buffers": [self.requests.read(length) for length in request["buffers"]]}

    def send(self, reply: Message) -> None:
        buffers = reply.get("buffers", [])
        self.replies.write(json.dumps(reply | {"buffers": list(map(len, buffers))}).encode() + b"\n")
        self.replies.writelines(buffers)
        self.replies.flush()
