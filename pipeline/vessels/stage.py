"""The stage that keeps each vessel's profile, and says whether it fishes, and its type and gear."""

from dataclasses import replace

import numpy as np

from pipeline.identity.declarations import are_ships
from pipeline.identity.fleet_register import FleetRegister
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup, Stage
from pipeline.state.arrays import chosen
from pipeline.state.declared import Stateful
from pipeline.vessels.evidence import pack, unpack
from pipeline.vessels.fishers import CERTAIN, Fishers
from pipeline.vessels.known import known_of
from pipeline.vessels.running import Profiles
from pipeline.vessels.settings import ProfileSettings
from pipeline.vessels.table import Verdicts
from pipeline.vessels.vessel_types import VESSEL_TYPES


class VesselProfiles(Stage):
    name, settings_type = "vessels", ProfileSettings

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._models, self._registry = setup.models, setup.get(FleetRegister)
        self._verdicts: Verdicts = setup.models.verdicts
        self._profiles = Profiles(setup.gazetteer, self._verdicts.gears, self._verdicts.trace_steps)
        self._fishers = Fishers(self._verdicts.declared_odds, self.settings)

    def parts(self) -> dict[str, Stateful]:
        return {"profiles": self._profiles, "fishers": self._fishers}

    def feed(self, batch: Batch) -> None:
        windows, headers = batch.windows, batch.windows.headers
        known = known_of(windows, self._registry)
        declared = self._fishers.declared_odds(windows, known)
        copies = self._profiles.advance(windows, declared > -CERTAIN)
        evidence = pack(copies.profiles, copies.traces, known.length_m[copies.windows], known.ship_type[copies.windows])

        has_moved = copies.profiles["wants_type"] | (copies.profiles["looked_min"] > 0)
        asked = has_moved & (declared[copies.windows] > -CERTAIN)
        asked &= copies.profiles["is_due"] | (declared[copies.windows] < CERTAIN)
        odds = np.full(len(evidence), np.nan, np.float32)
        if asked.any():
            odds[asked] = self._models.fisher_odds(evidence[asked], windows.select(copies.windows[asked]))[:, 0]
        batch.profiled = profiled = self._fishers.judge(windows, known, declared, copies, odds)

        has_row = profiled["has_row"].copy()
        written = has_row[copies.windows]
        evidence, profiles = evidence[written], chosen(copies.profiles, written)
        scores = np.zeros((0, self._models.score_width), np.float32)
        if len(evidence):
            records = unpack(evidence)
            records["wants_type"] &= are_ships(headers["name"][has_row])
            records["wants_gear"] &= (profiled["is_fisher"] & (known.gear == ""))[has_row]
            scores = self._models.score(evidence, windows.select(has_row))
        guessed = self._profiles.gears(headers, has_row, scores[:, len(VESSEL_TYPES) :], profiles)
        gears = np.where(known.gear == "", self._profiles.gear_names[guessed], known.gear)
        batch.gears, batch.vessels = np.where(profiled["is_fisher"], gears, ""), None
        if len(evidence):
            profiled["row"][has_row] = np.arange(len(evidence))
            batch.vessels, profiled["behaves_as"][has_row] = self._verdicts.rows(
                windows.select(has_row), known.select(has_row), profiled[has_row], profiles, scores, guessed[has_row]
            )
        if known.is_registered.any():
            batch.windows = replace(windows, headers=headers.copy())
            batch.windows.headers["ship_type"][known.is_registered] = known.ship_type[known.is_registered]
