"""The stage that keeps each vessel's profile, and says its type and gear."""

from pipeline.activity.settings import EventSettings
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup, Stage
from pipeline.state.declared import Stateful
from pipeline.vessels.running import Profiles
from pipeline.vessels.settings import ProfileSettings


class VesselProfiles(Stage):
    name, settings_type = "vessels", ProfileSettings

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._profiles: Profiles = setup.models.new_profiles(self.settings, setup.get(EventSettings))
        self._score = setup.models.score

    def parts(self) -> dict[str, Stateful]:
        return {"profiles": self._profiles}

    def feed(self, batch: Batch) -> None:
        batch.vessels, batch.gears, batch.is_due = self._profiles.feed(batch.windows, batch.answers, self._score)
