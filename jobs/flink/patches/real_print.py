"""A PyFlink worker replaces `print` with a method of its own, and Numba cannot be loaded without the real one."""

import builtins
import copy
import pickle
from typing import Any, TypeVar

import cloudpickle

Function = TypeVar("Function")


def with_real_print(function: Function) -> Function:
    """A worker that unpickles the result puts `print` back before it imports the function's module."""
    carrier: Any = copy.copy(function)
    carrier.__reduce_ex__ = lambda _: (_unpickle, (cloudpickle.dumps(function),))
    return carrier


def _unpickle(pickled: bytes) -> Any:
    builtins.print = getattr(getattr(print, "__self__", None), "_print", print)
    return pickle.loads(pickled)
