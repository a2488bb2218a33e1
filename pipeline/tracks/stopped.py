"""The one definition of "stopped", and of the speed by which it is judged."""

from pipeline.kernels import part_of_kernel
from pipeline.units import KNOT_M_PER_S, MINUTE_MS, SECOND_MS

STOPPED_KN = 0.5
"""A vessel that is slower than this is stopped."""
SAILING_KN = 1.0
"""One that is this fast is making way. In between, it may be swinging at anchor, or its speed may be noise."""
LONG_STEP_MS = 10 * MINUTE_MS
"""A reported speed speaks for no more time than this."""


@part_of_kernel
def speed_kn(sog: float, step_m: float, step_ms: int) -> float:
    """The reported speed. After a long step it is at least the mean: slow at both ends is not slow throughout."""
    return max(step_m / (KNOT_M_PER_S / SECOND_MS * step_ms), sog) if step_ms > LONG_STEP_MS else sog
