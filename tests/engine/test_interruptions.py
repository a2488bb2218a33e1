"""Writes that a kill, Ctrl-C or a power cut interrupts, and what readers see meanwhile."""

import json
import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import boto3
import pytest

from jobs.commands.compact import command as compact
from pipeline.errors import UserError
from pipeline.output import compaction, thin_days
from pipeline.output.disk import Disk, sync_all
from pipeline.output.folder import MERGING, Folder
from pipeline.output.publishing import sole_writer, staged
from pipeline.output.written import Written
from pipeline.tracks.labels import ACTIVITIES
from tests.engine.test_live_tables import Killed, ids_in, labels

pytest_plugins = ["tests.jobs.s3"]
DAY = "activities/date=1970-01-01"


def three_files(place):
    folder = Folder(str(place))
    for number in range(3):
        folder.write(ACTIVITIES, labels(number), f"part-{number}")
    return folder


def first_run(place):
    (folder := Folder(str(place))).write(ACTIVITIES, labels(0, 1), "open-1")
    folder.write_summary({"rows": 2})
    return folder


def append(folder):
    with sole_writer(folder, "wakeline backfill"), staged(folder, [f"{DAY}/open-1.parquet"]) as staging:
        staging.write(ACTIVITIES, labels(0, 1), "part-2")
        staging.write(ACTIVITIES, labels(2, day=1), "open-2")
        staging.write_summary({"rows": 3})


def seen_in(place):
    reader = Folder(str(place))
    return ids_in(reader), reader.summary()["rows"]


BEFORE, AFTER = ([0, 1], 2), ([0, 1, 2], 3)


def test_a_put_on_s3_is_one_request_that_holds_the_whole_file(s3):
    requests = []
    s3.before = lambda request: requests.append((request["REQUEST_METHOD"], int(request.get("CONTENT_LENGTH") or 0)))
    Folder(s3.bucket).put("large", bytes(6 << 20))
    assert requests == [("PUT", 6 << 20)]


@pytest.mark.parametrize("place", ["local", "s3"])
def test_an_empty_merged_file_that_the_last_release_left_replaces_nothing(tmp_path, request, place):
    folder = three_files(request.getfixturevalue("bucket") if place == "s3" else tmp_path)
    sources = [f"part-{number}.parquet" for number in range(3)]
    folder.put(MERGING, json.dumps({"day": DAY, "merged": "merged-a.parquet", "replaces": sources}).encode())
    folder.put(f"{DAY}/merged-a.parquet", b"")
    assert ids_in(folder) == [0, 1, 2]
    compact(folder.location)
    assert ids_in(folder) == [0, 1, 2] and len(folder.names(DAY)) == 1
    assert folder.get(f"{DAY}/merged-a.parquet") is None


def test_no_source_goes_unless_the_merged_file_has_all_rows(tmp_path, monkeypatch):
    folder, write_day = three_files(tmp_path), Folder.write_day
    monkeypatch.setattr(Folder, "write_day", lambda own, table, rows, *name: write_day(own, table, rows[1:], *name))
    with pytest.raises(UserError, match="did not read back whole"):
        compact(folder.location)
    assert ids_in(folder) == [0, 1, 2] and len(folder.names(DAY)) == 3


def test_an_empty_record_of_what_was_written_is_not_taken_for_a_new_job(tmp_path):
    (folder := Folder(str(tmp_path))).put("_state/writer/written.json", b"")
    with pytest.raises(UserError, match=r"written\.json is damaged"):
        Written.of(folder)


def test_the_folder_markers_of_the_last_release_are_no_files(bucket):
    folder = first_run(f"{bucket}/résultats 1")
    for marker in ("", ".writers/", ".staging-0123abcd/", "activities/", f"{DAY}/"):
        boto3.client("s3").put_object(Bucket=bucket.removeprefix("s3://"), Key=f"résultats 1/{marker}")
    append(folder)
    assert seen_in(folder.location) == AFTER and folder.names(DAY) == [f"{DAY}/part-2.parquet"]
    assert boto3.client("s3").head_object(Bucket=bucket.removeprefix("s3://"), Key="résultats 1/summary.json")


def test_s3_credentials_and_region_come_from_the_usual_files(s3, tmp_path, monkeypatch):
    (tmp_path / "credentials").write_text("[port]\naws_access_key_id = filed\naws_secret_access_key = dummy\n")
    (tmp_path / "config").write_text("[profile port]\nregion = eu-north-1\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "port")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"):
        monkeypatch.delenv(name)
    signed = []
    s3.before = lambda request: signed.append(request["HTTP_AUTHORIZATION"])
    Folder(s3.bucket).put("a", b"a")
    assert "Credential=filed/" in signed[0] and "/eu-north-1/s3/" in signed[0]


def test_a_missing_bucket_is_named(bucket):
    with pytest.raises(OSError, match="NoSuchBucket"):
        Folder(f"{bucket}-not/out").summary()


@pytest.fixture
def calls(monkeypatch, tmp_path):
    """Each fsync, rename and deletion, with its path inside the folder. A rename has its target."""
    made = []

    def record(module, name, path_of):
        act = getattr(module, name)

        def recorded(*arguments, **options):
            made.append((name, os.path.relpath(path_of(*arguments, **options), tmp_path)))
            return act(*arguments, **options)

        monkeypatch.setattr(module, name, recorded)

    record(os, "fsync", lambda descriptor: Path(f"/proc/self/fd/{descriptor}").readlink())
    record(os, "replace", lambda _, target: target)
    record(
        os, "unlink", lambda path, dir_fd=None: Path(f"/proc/self/fd/{dir_fd}").readlink() / path if dir_fd else path
    )
    return made


def assert_in_order(calls, *expected):
    remaining = iter(calls)
    for name, pattern in expected:
        assert any(made == name and Path(path).match(pattern) for made, path in remaining), (name, pattern, calls)


def test_an_append_is_on_the_disk_before_its_mark_and_before_anything_goes(tmp_path, calls):
    append(first_run(tmp_path))
    assert_in_order(
        calls,
        ("fsync", ".staging-*/activities"),
        ("fsync", f".staging-*/{DAY}/.part-2.parquet.part"),
        ("replace", f".staging-*/{DAY}/part-2.parquet"),
        ("fsync", f".staging-*/{DAY}"),
        ("replace", ".staging-*/.whole"),
        ("fsync", ".staging-*"),
        ("replace", f"{DAY}/part-2.parquet"),
        ("fsync", DAY),
        ("unlink", f"{DAY}/open-1.parquet"),
        ("fsync", DAY),
        ("unlink", ".staging-*/.whole"),
    )


@pytest.mark.parametrize("can_swap", [True, False])
def test_a_merged_file_is_on_the_disk_before_its_sources_go(tmp_path, calls, monkeypatch, can_swap):
    three_files(tmp_path)
    if not can_swap:
        monkeypatch.setattr(compaction, "_swap", lambda *_: False)
    calls.clear()
    compact(str(tmp_path))
    written = ("fsync", ".merged-*.part"), ("replace", "merged-*.parquet"), ("fsync", DAY)
    if can_swap:
        assert_in_order(calls, *written, ("fsync", "activities"), ("unlink", "part-0.parquet"))
    else:
        gone = ("unlink", "part-0.parquet"), ("fsync", DAY), ("unlink", MERGING)
        assert_in_order(calls, ("replace", MERGING), ("fsync", "writer"), *written, *gone)


@pytest.mark.parametrize("months", [1, 30])
def test_thin_days_are_synced_one_by_one_or_all_at_once(tmp_path, calls, monkeypatch, months):
    staging, synced = Folder(str(tmp_path)), []
    monkeypatch.setattr(thin_days, "sync_all", lambda path: synced.append(ids_in(staging)) or sync_all(path))
    for month in range(months):
        thin_days.write_or_put_aside(staging, ACTIVITIES, labels(month, day=31 * month), "part-00001-track0")
    thin_days.write_thin_days(staging, [ACTIVITIES], 1)
    if months == 1:
        assert_in_order(calls, ("fsync", ".part-00001-all.parquet.part"), ("fsync", DAY))
    else:
        assert synced == [list(range(months))] and not any(name == "fsync" for name, _ in calls)


def test_wherever_an_append_is_killed_readers_see_it_whole_or_not_at_all(tmp_path, monkeypatch):
    """A copy of the folder before each rename and deletion is what a kill would leave."""
    folder, left = first_run(tmp_path / "out"), []
    with monkeypatch.context() as patch:
        for name, act in {"replace": os.replace, "unlink": os.unlink}.items():

            def copied_first(*arguments, act=act, **options):
                left.append(shutil.copytree(folder.location, tmp_path / str(len(left))))
                act(*arguments, **options)

            patch.setattr(os, name, copied_first)
        append(folder)
    seen = [seen_in(place) for place in left]
    assert seen == sorted(seen) and {str(each) for each in seen} == {str(BEFORE), str(AFTER)}
    for place, expected in zip(left, seen, strict=True):
        with sole_writer(Folder(str(place)), "wakeline compact"):
            assert seen_in(place) == expected and not Folder(str(place)).stagings()


@pytest.mark.parametrize("was_killed", [False, True])
def test_an_append_that_lands_while_a_reader_is_at_work_doubles_and_loses_nothing(tmp_path, monkeypatch, was_killed):
    def kill(*_):
        raise Killed

    def finish(folder):
        with sole_writer(folder, "wakeline compact"):
            pass

    for moment in range(20):
        folder, steps = first_run(tmp_path / str(moment)), count()
        if was_killed:
            with monkeypatch.context() as patch, suppress(Killed):
                patch.setattr(Disk, "move", kill)
                append(folder)
        with monkeypatch.context() as patch:
            for name in ("entries", "sizes", "get", "open"):
                act = getattr(Disk, name)

                def overtaken(*arguments, act=act, folder=folder, steps=steps, moment=moment):
                    if next(steps) == moment:
                        (finish if was_killed else append)(folder)
                    return act(*arguments)

                patch.setattr(Disk, name, overtaken)
            assert ids_in(Folder(folder.location)) in ([AFTER[0]] if was_killed else [BEFORE[0], AFTER[0]])
