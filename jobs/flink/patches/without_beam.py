"""PyFlink's client would spend a second on importing Beam, only to learn whether it can use the fast coders.

Only workers use coders, and they find that out for themselves.
"""

import sys
from importlib import import_module


def import_without_beam() -> None:
    if "apache_beam" not in sys.modules:
        sys.modules["apache_beam"] = None  # type: ignore[assignment]
        import_module("pyflink.fn_execution")
        del sys.modules["apache_beam"]
