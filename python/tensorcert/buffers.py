"""Keeps the buffers of a caller's modules as they were."""

import torch


def module_of(function: object) -> torch.nn.Module | None:
    owner = getattr(function, "__self__", function)
    return owner if isinstance(owner, torch.nn.Module) else None


class KeptBuffers:
    """As a context manager, it puts them back at the end."""

    def __init__(self, *functions: object) -> None:
        modules = [part for module in map(module_of, functions) if module is not None for part in module.modules()]
        self.kept = [
            (module, name, buffer, buffer.detach().clone())
            for module in modules
            for name, buffer in module.named_buffers(recurse=False)
        ]

    def have_changed(self) -> bool:
        return any(not torch.equal(buffer, copy) for _, _, buffer, copy in self.kept)

    def restore(self) -> None:
        for module, name, buffer, copy in self.kept:
            setattr(module, name, buffer)
            if not torch.equal(buffer, copy):
                buffer.detach().copy_(copy)

    def __enter__(self) -> "KeptBuffers":
        return self

    def __exit__(self, *_: object) -> None:
        self.restore()
