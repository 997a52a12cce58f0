"""A pretend CUDA card. Its tensors lie on the CPU, but it refuses what a card refuses.

It also counts each call at which a real card makes the host wait.
"""

from collections import Counter
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CARD, HOST = torch.device("cuda", 0), torch.device("cpu")
#: These read a card's numbers on the host, if only to check for an error.
READS = {
    *("item", "tolist", "cpu", "nonzero", "__bool__", "__int__", "__float__", "__index__"),
    *(f"linalg_{name}" for name in ("cholesky", "eigh", "eigvalsh", "svd", "inv", "pinv", "solve")),
}
#: These may take a tensor of the host together with one of the card.
CROSSING = {"copy_", "to", "new_tensor"}


class Card(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.waits = Counter()
        self.numbers_sent = 0  #: from the host to the card

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if torch.is_tensor(leaf)]
        on_card = any(map(is_on_card, tensors))
        if name == "__get__" and function.__self__.__name__ == "device":
            return CARD if on_card else HOST
        if on_card and name in ("numpy", "__array__"):
            raise TypeError("a tensor on the card cannot be read as a NumPy array")
        if on_card and name not in CROSSING:
            _refuse_mixing(name, tensors)
        if on_card and (name in READS or _reads_a_number(name, args, kwargs)):
            self.waits[name] += 1

        target = kwargs.get("device")
        if name == "to" and len(args) > 1:
            target, args = args[1], (args[0], HOST)
            target = target.device if torch.is_tensor(target) else target
        if kwargs.get("device") is not None:
            kwargs["device"] = HOST
        result = function(*args, **kwargs)

        if name == "cpu" or target is not None:
            on_card = name != "cpu" and torch.device(target).type == "cuda"
        if name in ("to", "cpu") and on_card != is_on_card(args[0]):
            result = result.clone()
        if on_card and name in (*CROSSING, "tensor", "as_tensor"):
            source = args[1] if name in ("copy_", "new_tensor") else args[0]
            if not is_on_card(source):
                self.waits["copy to the card"] += 1
                self.numbers_sent += result.numel()
        if on_card:
            for leaf in tree_leaves(result):
                if torch.is_tensor(leaf):
                    leaf.__dict__["on_card"] = True
        return result


def is_on_card(value):
    return torch.is_tensor(value) and value.__dict__.get("on_card", False)


def _refuse_mixing(name, tensors):
    """A card takes single numbers from the host, as it does Python's."""
    if any(tensor.ndim and not is_on_card(tensor) for tensor in tensors):
        raise RuntimeError(f"{name} mixes tensors of the host and of the card")


def _reads_a_number(name, args, kwargs):
    """A mask must be counted before it selects, and a single index or an `alpha` must be read."""
    if name in ("__getitem__", "__setitem__"):
        indices = [index for index in tree_leaves(args[1]) if is_on_card(index)]
        return any(index.dtype == torch.bool or not index.ndim for index in indices)
    return is_on_card(kwargs.get("alpha"))


@contextmanager
def pretend_card():
    """Within this, the device `cuda` is the pretend card, which it yields."""
    properties = SimpleNamespace(total_memory=80 * 10**9)
    host_generator = torch.Generator

    def generator(device):
        assert device == CARD
        return host_generator()

    with ExitStack() as stack:
        stack.enter_context(mock.patch("torch.cuda.get_device_properties", return_value=properties))
        stack.enter_context(mock.patch("torch.cuda._lazy_init"))
        stack.enter_context(mock.patch("torch.Generator", generator))
        yield stack.enter_context(Card())
