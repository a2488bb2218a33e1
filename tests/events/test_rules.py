"""Users' own rules, and their settings for the built-in alerts."""

import pickle
import sys

import pyarrow as pa
import pytest

import wakeline
from pipeline.alerts.catalogue import ALERTS, AlertSettings
from pipeline.alerts.reports import Reports, column
from pipeline.alerts.rule_files import RuleSet
from pipeline.engine.config import PipelineConfig
from tests.engine.archives import Archive
from tests.events.voyages import Leg, voyage

RULES = """
import wakeline

@wakeline.rule("fast", lasting_min=10, severity="high", reason="It ran at {over} 25 knots.")
def fast(r):
    return (r.sog > 25) & (r.shore_m > 3000)
"""
CRUISE, DASH = Leg(2, 12, "underway"), Leg(1, 30, "underway")


def reports(*legs, mmsi=227000001, **options):
    return voyage(*legs, mmsi=mmsi, lat=45.0, lon=-20.0, **options).drop(columns=["label", "gear"])


TRACK = reports(CRUISE, DASH, CRUISE, Leg(0.1, 30, "underway"), CRUISE).assign(length_m=80.0)


@pytest.fixture
def rules_file(tmp_path):
    (path := tmp_path / "rules.py").write_text(RULES)
    return path


def alerts(results):
    return results.events[results.events.severity.notna()]


def test_a_rule_in_a_file_gives_an_event_like_any_alert(rules_file):
    results = wakeline.analyse(TRACK, rules=rules_file)
    (event,) = alerts(results).itertuples()
    assert (event.type, event.severity, event.reason) == ("fast", "high", "It ran at {over} 25 knots.")
    assert event.event_id == f"{event.track_id}-fast-{event.start.timestamp():.0f}"
    assert event.duration_h == pytest.approx(1, abs=0.05)
    assert (event.flag, event.name) == ("FRA", "ALBA") and " km " in event.place
    assert results.summary["alerts"] == [*(alert.name for alert in ALERTS), "fast"]


def test_a_rule_sees_each_report_once_with_every_column():
    seen = []

    @wakeline.rule("look")
    def look(r):
        names = [name for name, member in vars(Reports).items() if isinstance(member, column)]
        seen.append(pa.table({name: getattr(r, name) for name in names}))
        return False

    wakeline.analyse(TRACK, rules=[look])
    rows = pa.concat_tables(seen).to_pandas()
    assert list(rows.timestamp) == list(TRACK.timestamp.dt.tz_localize(None))
    assert list(rows.sog) == list(TRACK.sog) and rows.cog[1:].between(89, 91).all() and rows.heading.isna().all()
    last = rows.iloc[-1][["mmsi", "length_m", "name", "flag", "activity", "place_kind", "stopped", "nav_status"]]
    assert list(last) == [227000001, 80, "ALBA", "FRA", "underway", "sea", False, -1]


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda r: r.speed > 1, "line .* of .*test_rules.py: AttributeError"),
        (lambda r: r.sog, "one True or False"),
        (lambda r: (r.sog > 1)[1:], "one True or False"),
        (lambda r: r.sog.fill(0), "read-only"),
        (lambda r: sys.exit(3), "SystemExit"),
    ],
)
def test_a_rule_that_fails_stops_only_itself_and_says_so(function, words, rules_file):
    with pytest.warns(UserWarning, match=f"The rule broken stopped.*{words}"):
        results = wakeline.analyse(TRACK, rules=[wakeline.rule("broken")(function), rules_file])
    assert list(alerts(results).type) == ["fast"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def fast(r) return 1", "rules.py: SyntaxError"),
        ("\nimport no_such_thing", "rules.py, line 2: ModuleNotFoundError"),
        ("x = 1", "declares no rule"),
        (RULES.replace('"fast"', '"gap"'), "line 4: A rule cannot be named gap"),
        (RULES.replace('"fast"', '"<b>"'), "lower-case letters"),
        (RULES.replace('"high"', '"urgent"'), "one of info, low, high"),
        (RULES.replace("=10", "=-1"), "lasting_min"),
        (RULES + RULES.replace("def fast", "def other"), "Two rules are named fast"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(text, words, rules_file):
    rules_file.write_text(text)
    with pytest.raises(wakeline.UserError, match=words):
        wakeline.analyse(TRACK, rules=[rules_file])


def test_a_file_reaches_the_workers_as_its_text(rules_file):
    packed = pickle.dumps(RuleSet.of([rules_file]))
    rules_file.unlink()
    assert [rule.name for rule in pickle.loads(packed).rules] == ["fast"]


def appended(track, alert, before, after, at_h=9):
    """The alert's versions, if the configuration changes while its event is open."""
    rows = pa.Table.from_pandas(track, preserve_index=False)
    archive = Archive(before).append(rows[: at_h * 60])
    archive.config = after
    events = archive.append(rows[at_h * 60 :]).results.rows("events").to_pandas()
    return events[events.type == alert]


def test_a_rule_survives_a_restart_and_can_be_added_or_removed(rules_file):
    track, without = reports(CRUISE, Leg(12, 30, "underway"), CRUISE), PipelineConfig()
    with_rule = PipelineConfig(rules=RuleSet.of([rules_file]))
    kept, removed, added = (
        appended(track, "fast", *configs)
        for configs in ((with_rule, with_rule), (with_rule, without), (without, with_rule))
    )
    assert list(kept.version) == list(removed.version) == list(added.version) == [1, 2]
    assert kept.duration_h.max() == pytest.approx(12, abs=0.05)
    assert set(removed.event_id) == set(kept.event_id) and set(removed.severity) == {"high"}
    assert removed.duration_h.max() + added.duration_h.max() == pytest.approx(12, abs=0.1)


def test_an_event_has_both_versions_or_none_when_its_alert_is_switched_on_or_off():
    track = reports(Leg(20, 12, "underway", status=5), ship_type=70)
    on, off = PipelineConfig(), PipelineConfig(alerts=AlertSettings(alert_severities="status_mismatch=off"))
    assert list(appended(track, "status_mismatch", on, off, at_h=13).version) == [1, 2]
    assert appended(track, "status_mismatch", off, on, at_h=13).empty


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("", {}, ["low"]),
        ('[status_mismatch]\nseverity = "High"', {}, ["high"]),
        ('[status_mismatch]\nseverity = "high"', {"alert_severities": "status_mismatch=info"}, ["info"]),
        ("[status_mismatch]\nenabled = false", {}, []),
        ("[status_mismatch]\nstatus_moving_h = 5", {}, []),
        ("[status_mismatch]\nstatus_moving_h = 5", {"status_moving_h": 1}, ["low"]),
    ],
)
def test_a_settings_file_changes_a_built_in_alert(text, options, expected, tmp_path):
    (path := tmp_path / "alerts.toml").write_text(text)
    track = reports(Leg(3, 12, "underway", status=5), ship_type=70)
    assert list(alerts(wakeline.analyse(track, alert_settings=path, **options)).severity) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[gaps]", "no .table. of a built-in alert"),
        ("[gap]\nseverity = 'loud'", "one of info, low, high, off"),
        ("[gap]\nenabled = 'no'", "true or false"),
        ("[gap]\nloitering_h = 1", "no setting 'loitering_h'"),
        ("[gap]\ngap_h = 0", "at least"),
        ("[gap", "Expected"),
    ],
)
def test_a_faulty_settings_file_is_refused_with_its_cause(text, words, tmp_path):
    (path := tmp_path / "alerts.toml").write_text(text)
    with pytest.raises(wakeline.UserError, match=f"alerts.toml: .*{words}"):
        wakeline.analyse(TRACK, alert_settings=path)
