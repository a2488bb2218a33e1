"""What the stage that profiles vessels tells later ones about each window."""

import numpy as np

PROFILED = np.dtype(
    [
        ("row_t", "i8"),
        ("row", "i4"),  # in the batch's `vessels`, if it `has_row`
        ("fisher_probability", "f4"),  # NaN until something speaks for or against
        ("behaves_as", "i2"),  # the ship type code of a behaviour that contradicts its known type; else 0
        ("has_row", "?"),
        ("is_fisher", "?"),
        ("seems_fisher", "?"),  # it would be one, if the registry did not give it another type
        ("moves_like_fisher", "?"),  # by its motion alone
        ("knows_gear", "?"),  # it is the registry's or the input's, and no guess
        ("is_registered", "?"),  # its type is the registry's
    ],
    align=True,
)
