"""What the segmenter is told of each window's vessel."""

import numpy as np

STANDING = np.dtype(
    [
        ("is_followed", "?"),  # it may yet prove a fisher
        ("is_fisher", "?"),
        ("on_passage", "?"),  # the activity model is certain that it is underway: so corrections reach hauls
        ("longlines", "?"),
        ("trawls", "?"),
    ]
)
