"""The interface of a stage, and what one is built from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

from pipeline.places.gazetteer import Gazetteer
from pipeline.rows import Locate
from pipeline.settings import Settings
from pipeline.stage.batch import Batch
from pipeline.stage.models import Models
from pipeline.state.declared import Stateful
from pipeline.tables import Table

Wanted = TypeVar("Wanted")


@dataclass(frozen=True)
class Setup:
    given: Sequence[object]
    """The fields of the pipeline configuration: its groups of settings, the user's zones, and so on."""
    gazetteer: Gazetteer = field(default_factory=Gazetteer)
    served: Models | None = None
    locate: Locate = lambda source, number: ""
    """Says where in the input a report stood."""

    def get(self, kind: type[Wanted]) -> Wanted:
        """The part of the configuration that has this type, or else a default one."""
        found = next((part for part in self.given if isinstance(part, kind)), None)
        return kind() if found is None else found

    @property
    def models(self) -> Models:
        assert self.served, "This stage needs the models."
        return self.served


class Stage(Stateful):
    """One step of a shard's work. It reads the facts of a batch, and adds facts or rows of its own.

    Its results may not depend on how the input was cut into batches.
    """

    name: ClassVar[str]
    """Its state is stored under this name."""
    settings_type: ClassVar[type[Settings]] = Settings
    needs_windows: ClassVar[bool] = True
    """False if it must also see the batches that have no window, such as those that only pass the time."""

    def __init__(self, setup: Setup) -> None:
        self.settings: Any = setup.get(self.settings_type)

    @classmethod
    def tables(cls, classes: tuple[str, ...]) -> Sequence[Table]:
        """Those that it writes, given the activity model's classes."""
        return ()

    def feed(self, batch: Batch) -> None:
        raise NotImplementedError


class Stages(Stateful):
    """Feeds each batch to some stages, in their order."""

    def __init__(self, stages: Sequence[Callable[[Setup], Stage]], setup: Setup) -> None:
        self._stages = {stage.name: stage for stage in (make(setup) for make in stages)}

    def parts(self) -> Mapping[str, Stateful]:
        return self._stages

    def feed(self, batch: Batch) -> None:
        for stage in self._stages.values():
            if not stage.needs_windows or len(batch.windows):
                stage.feed(batch)
