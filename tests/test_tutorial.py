"""The tutorial's commands, in its order, and the examples on the page about extending Wakeline."""

import re
import shlex
import shutil
from pathlib import Path
from urllib.request import Request

import wakeline
from pipeline.engine.config import PipelineConfig
from pipeline.engine.stages import STAGES, Engine
from pipeline.rows import to_rows
from pipeline.stage.outputs import Outputs
from tests.engine.archives import models
from tests.engine.test_live import berthed
from tests.events.test_lines import steam, track
from tests.events.voyages import Leg
from tests.jobs import running

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_tutorial(tmp_path, monkeypatch, capsys):
    shutil.copytree(DOCS / "tutorial", tmp_path / "docs" / "tutorial")
    monkeypatch.chdir(tmp_path)
    (_, install), *steps, (_, serve) = blocks("tutorial.md")
    assert install.startswith("make demo\n")  # which installs what the tests run in, and then runs this
    running.wakeline("demo")
    assert (tmp_path / "out" / "demo" / "report.html").exists()
    for language, text in steps:
        if language == "sh":
            said = running.wakeline(*shlex.split(text)[1:]).stdout
        elif "@wakeline.rule" in text:
            (tmp_path / "rules.py").write_text(text)
        else:
            exec(text, {})
    assert "EXAMPLE FREIGHTER" in capsys.readouterr().out and " 1 fast_inshore" in said
    with running.Command(tmp_path, *shlex.split(serve)[1:], "--port", 0, cwd=tmp_path) as console:
        address = console.until_it_says(r"http://[\d.:]+")[0]
        asked = Request(f"{address}/api/events", b"{}", {"X-Wakeline": "1"})
        console.until(lambda: "It ran at over 25 knots" in str(running.get_json(asked)), "the alert")


def test_the_examples_of_extending_it(tmp_path):
    (_, rule), (_, settings), (_, stage) = blocks("extending.md")
    (tmp_path / "rules.py").write_text(rule)
    (tmp_path / "alerts.toml").write_text(settings)
    tanker = track(steam(1), Leg(2, 0, "anchored"), steam(1), ship_type=80)
    results = wakeline.analyse(tanker, rules=[tmp_path / "rules.py"], alert_settings=tmp_path / "alerts.toml")
    assert "tanker_stopped" in set(results.events.type) and results.summary["settings"]["gap_h"] == 12

    exec(stage, declared := {})
    engine = Engine(PipelineConfig(), models(), lambda *_: "", (*STAGES, declared["ReportCounts"]))
    engine.run(engine.tracker.feed(*to_rows(berthed([1], range(100)))), Outputs())
    engine.run(engine.tracker.finish(), Outputs())
    assert engine.state()["report_counts/counts"].sum() == 100
