"""Bresenham lines and the paper's speed steps, which both kinds of image use."""

import numpy as np

from pipeline.kernels import compiled, compiled_with

SPEED_STEP_KN = 2.0
SPEED_STEPS = 11
# One colour for each step, from 0-2 knots to 20 and more. The paper does not list its own.
SPEED_COLOURS = np.array(
    [
        (0, 0, 255),
        (255, 0, 0),
        (0, 160, 0),
        (255, 140, 0),
        (160, 0, 200),
        (0, 200, 200),
        (140, 70, 20),
        (255, 0, 200),
        (128, 128, 0),
        (110, 110, 110),
        (0, 0, 0),
    ],
    np.uint8,
)


@compiled
def speed_step(speed_kn: float) -> int:
    """An unknown speed is in the first step."""
    return int(min(speed_kn / SPEED_STEP_KN, SPEED_STEPS - 1)) if speed_kn > 0 else 0


@compiled_with(inline="always")
def draw_line(images: np.ndarray, index: int, channel: int, x: int, y: int, to_x: int, to_y: int, value: float) -> None:
    """Both ends included. They must lie inside the image."""
    wide, high = abs(to_x - x), -abs(to_y - y)
    step_x, step_y = 1 if x < to_x else -1, 1 if y < to_y else -1
    error = wide + high
    images[index, y, x, channel] = value
    while x != to_x or y != to_y:
        twice = 2 * error
        if twice >= high:
            error += high
            x += step_x
        if twice <= wide:
            error += wide
            y += step_y
        images[index, y, x, channel] = value
