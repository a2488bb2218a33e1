"""One measured value. A family of figures is a module with a docstring and a function `figures(run)`."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    vessels: int
    """How many it was measured on."""
    baseline: float = np.nan
    """What a simple method gives. The family's docstring says which."""
    style: str = ".3f"
    """A format for the value."""
    against_release: bool = False
    """Also show it as a share of what release 0.2 gave."""
