"""The performance page: performance.template.md, filled with what `make bench` measured."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
from cpuinfo import get_cpu_info


def page(found: dict[str, Any], data: str) -> str:
    archives = found["archives"]
    paper = archives["paper_design"]
    machine = f"{len(os.sched_getaffinity(0))} cores of an {get_cpu_info()['brand_raw']}"
    return (Path(__file__).with_name("performance.template.md").read_text()).format(
        **found,
        data=data,
        machine=f"{machine} with {psutil.virtual_memory().total / 2**30:.0f} GB",
        times_paper={name: archives[name] / paper for name in ("plain_job", "day", "ten_days", "ceiling")},
        of_ceiling=archives["ten_days"] / archives["ceiling"],
        comparison_rows="\n".join(_comparison_rows(found)),
        console_rows="\n".join(_console_rows(found["console"])),
        reading=next(each for each in found["kernels"] if "peak_mb" in each),
        kernel_rows="\n".join(map(_kernel_row, found["kernels"])),
    )


def _comparison_rows(found: dict[str, Any]) -> Iterator[str]:
    archives, nmea, release, world = (found[name] for name in ("archives", "nmea", "release", "world"))
    backfills = {
        "day": f"The day, {archives['day_reports']:,} reports",
        "small": f"A file of {archives['small_reports']:,} reports",
        "ten_days": "Ten shifted copies of the day",
    }
    for name, title in backfills.items():
        was, now = archives[f"{name}_release_s"], archives[f"{name}_s"]
        yield f"| {title}, s | {was:.1f} | {now:.1f} | {was / now:.2f} |"
    costs = {
        "p99_s": "[The world](#live), live: latency p99, s",
        "hot_p99_s": "The same when one vessel sends half of all reports",
        "all_gb": "Peak GB, with broker, feeder and readers",
    }
    for name, title in costs.items():
        yield f"| {title} | {release[name]:.2f} | {world[name]:.2f} | {release[name] / world[name]:.2f} |"
    rates = {
        "Draining its backlog as JSON, reports/s": (release["drain_json"], world["drain_json"]),
        "The same as NMEA": (release["drain_nmea"], world["drain_nmea"]),
        "Reading NMEA on one core, sentences/s": (nmea["release"], nmea["today"]),
    }
    for title, (was, now) in rates.items():
        yield f"| {title} | {was:,.0f} | {now:,.0f} | {now / was:.2f} |"


def _console_rows(console: dict[str, dict[str, float]]) -> Iterator[str]:
    for title, name in ((f"{console['fleet']['vessels']:,.0f} vessels", "fleet"), ("30 days", "month")):
        columns = "start_s", "all_days_s", "first_view_s", "search_s", "vessel_s", "gb"
        yield f"| {title} | {' | '.join(f'{console[name][column]:.1f}' for column in columns)} |"


def _kernel_row(kernel: dict[str, Any]) -> str:
    name = kernel["name"].removeprefix("test_").replace("_", " ").replace("[", ": ").rstrip("]")
    rate = float(format(kernel["per_second"], ".3g"))
    return f"| {name} | {rate:,.0f} {kernel['unit']} |"
