"""What `backfill` and `stream` both ask of the user: models, maps and where to run. Checked before Flink starts."""

import shutil
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jobs.alert_settings import with_file
from jobs.device import device_for
from jobs.side_files import SideFiles, with_side_files
from models.activity.description import describe
from models.activity.runtime import runtime_name
from models.devices import AUTO, DEVICES
from models.profiler import Profiler
from models.serving import ModelFolders
from pipeline.alerts.catalogue import ALERTS
from pipeline.alerts.rule_files import RuleSet
from pipeline.engine.config import PipelineConfig
from pipeline.engine.outputs import result_tables
from pipeline.errors import UserError
from pipeline.output.folder import Folder
from pipeline.settings import option_name, setting
from pipeline.tracks.settings import TrackSettings

if TYPE_CHECKING:
    from jobs.flink.session import Session

SHARDS = 16
_SHAPE_TRACKS = ("window_h", "lateness_min")
_WHY_FIXED = dict.fromkeys(_SHAPE_TRACKS, "the saved tracks were built with it") | {
    "shards": "it decides which state holds which vessel"
}
_SHAPED_BY_MODELS = {"classes": ("--model", "open events"), "gear_state": ("--gear-model", "running profiles")}


@dataclass(frozen=True)
class JobSettings(SideFiles):
    rules: list[Path] | None = setting(None, "A Python file with your own alert rules. Repeat it for several.")
    alert_settings: Path | None = setting(
        None, "A TOML file that changes the severity or settings of built-in alerts, or switches them off."
    )
    model: Path | None = setting(None, "A folder from `train activity`, in place of the shipped model.")
    vessel_type_model: Path | None = setting(None, "A folder from `train vessel-type`.")
    gear_model: Path | None = setting(None, "A folder from `train gear`.")
    fisher_model: Path | None = setting(None, "A folder from `train fisher`.")
    device: str = setting(
        AUTO,
        "Where the activity network runs. auto takes a GPU only for the paper's networks, which gain from one.",
        choices=DEVICES,
    )
    cluster: str | None = setting(None, "HOST:PORT of a running Flink cluster's web UI. Without it, Flink is embedded.")
    parallelism: int | None = setting(
        None,
        "Workers. A backfill takes one a core, up to 8, or a cluster's free slots. A stream takes up to 2 cores, or 1 "
        "slot.",
        low=1,
    )
    shards: int | None = setting(
        None,
        "Groups of vessels, and so the most workers. More cost latency. Fixed for a result folder's life. A new "
        f"folder gets {SHARDS}, or --parallelism if that is more.",
        low=1,
        high=1024,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shards and (self.parallelism or 1) > self.shards:
            raise UserError(f"--parallelism {self.parallelism} needs --shards of at least that, not {self.shards}.")


class Analysis:
    """`chosen` names the settings that the user gave. Unless the window is one, it is the activity model's."""

    def __init__(
        self,
        job: JobSettings,
        config: PipelineConfig,
        chosen: Collection[str] = (),
        say: Callable[[str], None] = lambda line: print(line, file=sys.stderr),
    ) -> None:
        self.job, self.shards = job, job.shards or max(SHARDS, job.parallelism or 1)
        activity, profiler = describe(job.model), Profiler(job.vessel_type_model, job.gear_model, job.fisher_model)
        if "window_h" not in chosen and config.track.window_h == TrackSettings().window_h:
            config = replace(config, track=replace(config.track, window_h=activity.window_h))
        self.gears = profiler.gear.classes
        config = with_side_files(config, job, self.gears, say)
        if job.rules:
            config = replace(config, rules=RuleSet.of(job.rules))
            say(f"Your rules: {', '.join(rule.name for rule in config.rules.rules)}")
        if job.alert_settings is not None:
            config = replace(config, alerts=with_file(config.alerts, job.alert_settings, chosen))
        self.device = device_for(activity, job.device, job.cluster)
        runtime = runtime_name(activity, self.device)
        say(f"Labels come from {activity.name}, run by {runtime} on the {self.device.upper()}.")
        self.config, self.tables = config, result_tables(activity.classes)
        self.gear_state = [*profiler.gear.learnt, profiler.gear.trace_steps]
        """What a running profile's form depends on."""
        self.about: dict[str, Any] = {
            "model": activity.name,
            "device": self.device,
            "runtime": runtime,
            "classes": list(activity.classes),
            "profile_models": profiler.name,
            "settings": config.settings(),
            "alerts": [alert.name for alert in ALERTS] + [rule.name for rule in config.rules.rules],
            "places": job.places and job.places.name,
        }

    @property
    def fixed(self) -> dict[str, Any]:
        """What stored state is built with. Every other setting can change from one run to the next."""
        shaping = {name: value for name, value in self.config.settings().items() if name in _SHAPE_TRACKS}
        models = {"classes": self.about["classes"], "gear_state": self.gear_state}
        return {"shards": self.shards} | shaping | asdict(self.config.compression) | models

    def check_fit(self, stored: Mapping[str, Any], place: str) -> None:
        """Refuses to carry on from state that has other `fixed` values. Its shards hold, unless others are given."""
        self.shards = self.job.shards or stored.get("shards", self.shards)
        fixed, misfit = self.fixed, f"This does not fit the state in {place}:"
        if (self.job.parallelism or 1) > self.shards:
            raise UserError(f"{misfit} it has {self.shards} shards, so --parallelism can be no more.")
        for name, was in stored.items():
            if fixed.get(name, was) == was:
                continue
            if name in _SHAPED_BY_MODELS:
                option, what = _SHAPED_BY_MODELS[name]
                raise UserError(
                    f"{misfit} its {what} need a {option} like the last one ({was}). "
                    "Use such a model, or a new --out folder."
                )
            why = _WHY_FIXED.get(name, "the unfinished track pieces were compressed with it")
            raise UserError(
                f"{misfit} {option_name(name)} was {was}, not {fixed[name]}, and {why}. "
                "Keep it, or use a new --out folder."
            )

    def write_zones(self, out: Folder) -> None:
        if self.config.zones is not None:
            out.put("zones.geojson", self.config.zones.geojson().encode())

    def send_models(self, session: "Session") -> ModelFolders:
        """The user's model folders travel with the job. Returns where its workers find them."""
        given = {"activity": self.job.model, "vessel_type": self.job.vessel_type_model, "gear": self.job.gear_model}
        given["fisher"] = self.job.fisher_model
        sent = {name: folder for name, folder in given.items() if folder is not None}
        for name, folder in sent.items():
            archive = shutil.make_archive(str(session.scratch / name), "zip", folder)
            session.env.add_python_archive(archive, f"{name}_model")
        return ModelFolders(**{name: Path(f"{name}_model") for name in sent}, device=self.device)
