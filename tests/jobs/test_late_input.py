"""Where an append starts and what it reads, without Flink. tests/jobs/test_appends.py runs such a plan."""

import gzip
import json
import tarfile
from pathlib import Path

import pyarrow as pa
import pytest

from jobs.appending.planning import plan_append
from jobs.appending.taken import Taken
from jobs.commands.compact import command as compact
from pipeline.errors import UserError
from pipeline.events.table import EVENTS
from pipeline.formats import ReadSettings, find_files, read
from pipeline.output.earlier_ids import earlier_ids, note_earlier_ids
from pipeline.output.folder import Folder
from pipeline.output.ledger import Books, Ledger
from pipeline.output.publishing import staged
from pipeline.output.samples import Samples, keys_of
from pipeline.tracks.labels import ACTIVITIES
from pipeline.units import DAY_MS, HOUR_MS
from tests.engine.test_live_tables import ids_in, labels

START_S, FLEET, PLAIN = 1_600_041_600, range(211_000_001, 211_000_021), ReadSettings()


def lines(day, mmsis=FLEET, hours=range(24), second=0):
    times_s = (START_S + day * 86_400 + hour * 3600 + second for hour in hours)
    return "".join(f"{mmsi},{time_s},55.5,10.25\n" for time_s in times_s for mmsi in mmsis)


class Archive:
    """Keeps the books as a backfill does, with each run's cut three hours before the end of its last day."""

    def __init__(self, folder, days=()):
        self.folder, self.ledger = folder, Ledger()
        for day in days:
            self.take(self.write(f"{day:02}.csv", lines(day)), day)

    def write(self, name, text, header="mmsi,timestamp,lat,lon\n"):
        (path := self.folder / name).write_text(header + text)
        return path

    def plan(self, *paths, settings=PLAIN):
        self.taken = Taken(self.ledger.files)
        return plan_append(list(map(str, paths)), settings, str(self.folder / "out"), self.ledger, self.taken)

    def take(self, path, day, settings=PLAIN):
        plan, starts, samples = self.plan(path, settings=settings), self.ledger.starts(), Samples()
        cut_t = START_S * 1000 + (day + 1) * DAY_MS - 3 * HOUR_MS
        self.ledger = Ledger(self.ledger.runs + 1, cut_t, files=self.taken.files)
        self.ledger.keep([books for books in starts if 0 < books.runs <= plan.start.runs])
        for split in plan.splits:
            for reports in (decoded.reports for decoded in read(split)):
                times = reports["timestamp"].cast(pa.int64()).to_numpy()
                samples.add(split.path, keys_of(reports["mmsi"].to_numpy(), times))
            plan.files[split.path].run, plan.files[split.path].samples = self.ledger.runs, samples.by_path[split.path]


def read_by(plan):
    return plan.start.runs, sorted(Path(split.path).name for split in plan.splits)


@pytest.mark.parametrize(
    ("text", "start", "again"),
    [
        pytest.param(lines(3), 3, [], id="the next day"),
        pytest.param(lines(2, hours=[22], second=1) + lines(3), 3, [], id="within the lateness"),
        pytest.param(lines(3) + lines(-400, FLEET[:8], [0]), 3, [], id="a few strays"),
        pytest.param(lines(3, FLEET[1:]) + lines(-30, FLEET[:1]), 3, [], id="one wrong clock"),
        pytest.param(lines(2, second=1), 2, ["02.csv"], id="a second source"),
        pytest.param(lines(2, FLEET[:1], [5], second=1), 2, ["02.csv"], id="one late report alone"),
        pytest.param(lines(2, hours=[5], second=1) + lines(3), 2, ["02.csv"], id="a late hour in the next day"),
        pytest.param(lines(1, second=1) + lines(-400, FLEET[:3], [0]), 1, ["01.csv", "02.csv"], id="late, and strays"),
        pytest.param(lines(-1), 0, ["00.csv", "01.csv", "02.csv"], id="before all"),
    ],
)
def test_an_append_goes_back_as_far_as_its_reports_do(tmp_path, text, start, again):
    archive = Archive(tmp_path, range(3))
    assert read_by(archive.plan(archive.write("new.csv", text))) == (start, [*again, "new.csv"])


def test_a_missed_day_runs_first_so_that_a_snapshot_follows_it(tmp_path):
    archive = Archive(tmp_path, [0, 2])
    archive.write("01.csv", lines(1))
    archive.write("03.csv", lines(3))
    assert read_by(plan := archive.plan(tmp_path)) == (1, ["01.csv", "02.csv", "03.csv"])
    assert (plan.head, plan.rest_from_t) == ({str(tmp_path / "01.csv")}, START_S * 1000 + 2 * DAY_MS)


def test_a_week_of_snapshots_is_kept_with_one_a_day():
    ledger = Ledger()
    for run in range(1, 20 * 4 + 1):  # every six hours
        earlier, ledger = ledger.starts()[1:], Ledger(run, run * 6 * HOUR_MS)
        ledger.keep(earlier)
    assert [books.runs for books in ledger.earlier] == [52, 56, 60, 64, 68, 72, 76, 79]


@pytest.mark.parametrize("how", ["appended to", "packed anew", "rotated", "taken by the last release"])
def test_a_grown_file_replaces_its_earlier_version(tmp_path, how):
    archive = Archive(tmp_path, range(2))

    def log(name, hours):
        path = archive.write(name, lines(2, hours=range(hours)))
        if how == "packed anew":
            path.write_bytes(gzip.compress(path.read_bytes()))
        return path

    archive.take(path := log("log", 2), day=1)  # so short that none of it is older than the cut
    if how == "rotated":
        path.unlink()
    if how == "taken by the last release":
        archive.ledger.files[-1].samples = []
    grown = log("log.1" if how == "rotated" else "log", 24)
    assert read_by(archive.plan(grown)) == (2, [grown.name])


def test_another_day_under_the_same_name_is_new_but_cannot_stand_in_for_the_first(tmp_path):
    archive = Archive(tmp_path, [0])
    archive.take(archive.write("today.csv", lines(1)), 1)
    assert read_by(archive.plan(archive.write("today.csv", lines(2) + lines(3)))) == (2, ["today.csv"])
    with pytest.raises(UserError, match=r"moved, changed or deleted: \S+today\.csv"):
        archive.plan(archive.write("today.csv", lines(1, second=10**3, hours=range(23))))


def test_a_file_is_found_where_it_has_moved_and_is_read_as_it_was_first(tmp_path):
    archive, named = Archive(tmp_path, [0]), ReadSettings(columns="mmsi=a,timestamp=b,lat=c,lon=d")
    archive.take(path := archive.write("odd.csv", lines(1), "a,b,c,d\n"), 1, named)
    moved, late = path.rename(tmp_path / "moved.csv"), archive.write("late.csv", lines(1, second=1))
    with pytest.raises(UserError, match=r"late\.csv has reports from before.*since 2020-09-14.*odd\.csv"):
        archive.plan(late)
    assert read_by(plan := archive.plan(late, moved)) == (1, ["late.csv", "moved.csv"])
    assert sum(len(decoded.reports) for split in plan.splits for decoded in read(split)) == 2 * 24 * len(FLEET)


def test_a_folder_of_the_last_release_is_redone_from_its_first_file_or_not_at_all(tmp_path):
    with tarfile.open(Path(__file__).with_name("stored") / "tables-2.tar.xz") as stored:
        stored.extractall(out := tmp_path / "out", filter="data")
    archive, record = Archive(tmp_path), json.loads((path := out / "_state/archive/ledger.json").read_text())
    (taken := Taken([])).add(*find_files([str(first := archive.write("first.csv", lines(-1)))]))
    record["files"] = [{name: getattr(taken.files[0], name) for name in record["files"][0]}]
    path.write_text(json.dumps(record))
    archive.ledger, late = Ledger.of(folder := Folder(str(out))), archive.write("late.csv", lines(-1, second=1))
    assert read_by(archive.plan(archive.write("next.csv", lines(0)))) == (1, ["next.csv"])
    assert read_by(plan := archive.plan(late)) == (0, ["first.csv", "late.csv"])
    assert set(archive.ledger.undone_by(plan.start, folder, ["tracks"])) == set(folder.files("tracks"))
    first.unlink()
    with pytest.raises(UserError, match=r"all days must be redone.*first\.csv"):
        archive.plan(late)


def test_compact_keeps_apart_the_rows_that_a_redo_would_replace(tmp_path):
    folder, ledger = Folder(str(tmp_path)), Ledger(5, earlier=[Books(2), Books(4)])
    ledger.write(folder)
    for number in range(2, 12):
        folder.write(ACTIVITIES, labels(number), f"part-{number // 2:05}-track{number}")
    compact(str(tmp_path))
    assert len(folder.files("activities")) == 3
    for start, staying in [(4, range(2, 10)), (2, range(2, 6)), (0, [])]:
        folder.delete(*ledger.undone_by(Books(start), folder, ["activities"]))
        assert ids_in(folder) == list(staying)


def test_an_alert_that_a_redo_renames_keeps_its_earlier_ids(tmp_path):
    def redo(run, **spans):
        start, end = ([hours[side] * HOUR_MS for hours in spans.values()] for side in (0, 1))
        same = {name: [value] * len(spans) for name, value in {"type": "gap", "mmsi": 7, "severity": "low"}.items()}
        with staged(folder, replaced := list(folder.files("events"))) as staging:
            staging.write(EVENTS, EVENTS.rows(event_id=list(spans), start=start, end=end, **same), f"part-{run}")
            note_earlier_ids(folder, replaced, staging)

    folder = Folder(str(tmp_path))
    redo(1, a=(0, 5), b=(10, 12))
    redo(2, c=(1, 5), b=(10, 12), new=(20, 22))
    redo(3, d=(2, 5))
    assert earlier_ids(folder) == {"c": ["a"], "d": ["a", "c"]}
