"""Options that the `synth` commands share."""

from pathlib import Path
from typing import Annotated

import typer

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="The folder that `synth fit` wrote.")]
Out = Annotated[Path, typer.Option(metavar="FILE.parquet", help="A new Parquet file.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31, help="The same seed gives the same result.")]
Inland = Annotated[
    bool,
    typer.Option(
        "--inland",
        help="Also sail the rivers, lakes and docks that real traffic used, which the shoreline counts as land.",
    ),
]
