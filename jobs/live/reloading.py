"""Hands edits of the user's zones, places, registry and lists to the live job."""

from collections.abc import Callable

from jobs.analysis import Analysis
from jobs.file_watch import FileWatch
from jobs.side_files import with_side_files
from pipeline.engine.live.editions import KINDS, publish
from pipeline.errors import UserError
from pipeline.output.folder import Folder


class Reloader:
    """Each kind of file is read by itself, so that a broken one holds up no other."""

    def __init__(self, analysis: Analysis, out: Folder, say: Callable[[str], None]) -> None:
        self._analysis, self._out, self._say, self._due = analysis, out, say, set[str]()
        given = {kind: getattr(analysis.job, kind) for kind in KINDS}
        self._watches = {
            kind: FileWatch(paths if isinstance(paths, list) else [paths]) for kind, paths in given.items() if paths
        }

    def look(self) -> None:
        self._due |= {kind for kind, watch in self._watches.items() if watch.has_changed()}
        for kind in sorted(self._due):
            try:
                self._reload(kind)
            except UserError as error:
                self._say(f"The job keeps its last good {kind}. {error}")
            except OSError as error:
                self._say(f"Could not hand the new {kind} to the job, and will try again: {error}")
                continue
            self._due.remove(kind)

    def _reload(self, kind: str) -> None:
        analysis, notes = self._analysis, list[str]()
        config = with_side_files(analysis.config, analysis.job, analysis.gears, notes.append, only=kind)
        if (layer := getattr(config, kind)).digest != getattr(analysis.config, kind).digest:
            publish(self._out, {kind: layer}, keeps_others=True)
            analysis.config = config
            analysis.write_zones(self._out)
            self._say(f"The job now uses the edited {kind}. {' '.join(notes)}")
