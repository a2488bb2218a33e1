"""`wakeline stream`, whose shards start from the snapshots in a folder: `filled_stream FOLDER stream ...`."""

import sys
from pathlib import Path
from typing import Any

from udfs.track_live import TrackLive, _Working


class FilledTrack(TrackLive):
    def __init__(self, folder: Path, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._filled = folder

    def _restore(self, key: int) -> _Working:
        working = super()._restore(key)
        if not working.shard.vessels:
            working.shard.restore(snapshot := (self._filled / str(working.number)).read_bytes(), [])
            working.stored.replace(snapshot)
        return working


if __name__ == "__main__":
    from functools import partial

    import jobs.commands.stream
    from jobs.cli import main

    jobs.commands.stream.TrackLive = partial(FilledTrack, Path(sys.argv.pop(1)))  # type: ignore[misc,assignment]
    main()
