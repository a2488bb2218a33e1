"""Does a network that sees the last day tell when gear is worked? `python -m benchmarks.long_view`.

It learns from the observed hauls, the longliners and slow ships that do not fish. It is scored on sources that it
never saw, beside the own-speed rule and the hauls that the jobs write for vessels known to fish.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import typer

import wakeline
from benchmarks.recipes import DATA
from models.evaluation.hauls import OWN_SPEED, baselines, covered, labelled, with_steps
from pipeline.units import HOUR_MS, MINUTE_MS

AGES_MS = np.append(np.geomspace(24 * HOUR_MS, MINUTE_MS, 48), 0)
"""The moments of the last day that the network sees, closer together towards its end."""
OTHERS = ("voyages", "wind_installers", "british_columbia")
TRIALS = (
    ("iceland_trawl", "scotland_creels", "voyages"),
    ("guinea_canoes", "italy_pots", "wind_installers"),
    ("portugal_pots_dredges", "longliners", "british_columbia"),
)
EACH, EPOCHS = 1000, 10
"""Reports of each source and answer."""


def view_of(track: pd.DataFrame, ends_t: np.ndarray) -> np.ndarray:
    """(end, step, value): speed, turning, the distance from where it ends, and how well the step was heard."""
    t, moments = track["t"].to_numpy(), ends_t[:, None] - AGES_MS
    lat, lon = (np.interp(moments, t, each) for each in (track["lat"], np.unwrap(track["lon"], period=360)))
    miles = 60 * ((lat - lat[:, -1:]) + 1j * (lon - lon[:, -1:]) * np.cos(np.radians(lat[:, -1:])))
    steps = np.diff(miles, axis=1)
    turns = np.abs(np.diff(np.unwrap(np.angle(steps)), axis=1, prepend=np.angle(steps[:, :1]))) / np.pi
    speeds_kn, unheard_ms = np.abs(steps) / -np.diff(AGES_MS) * HOUR_MS, t[t.searchsorted(moments)] - moments
    values = speeds_kn / 10, np.log1p(4 * speeds_kn) / 3, turns, np.log1p(np.abs(miles[:, :-1])) / 3
    return np.stack([*values, np.log1p(unheard_ms[:, :-1] / HOUR_MS)], axis=2).clip(0, 2).astype(np.float32)


def examples_of(data: Path) -> tuple[np.ndarray, pd.DataFrame]:
    views, drawn = [], []
    for name in ("observed_fishing", "longliners", *OTHERS):
        reports = pq.read_table(data / f"{name}.parquet")
        if name in OTHERS:
            rows = with_steps(reports).assign(source=name, truth=0.0, rule=True)
            is_other = reports["ship_type"].to_pandas() != 30 if "ship_type" in reports.column_names else True
            asked = rows[rows["kn"].between(1, 5.5) & is_other]
        else:
            rows = labelled(reports, *(("fishing", None) if name == "longliners" else ("label", "source")))
            hauls = wakeline.analyse(reports.drop_columns("gear"), fishing_vessels="all").hauls
            asked = rows.assign(rule=baselines(rows)[OWN_SPEED], hauls=covered(rows, hauls)).dropna(subset="truth")
            asked["source"] = asked["source"].replace("all", name)
        asked = asked.groupby(["source", "truth"]).sample(EACH, replace=True, random_state=0)
        tracks = rows[rows["lat"].abs() <= 90].groupby("mmsi")
        for mmsi, own in asked.groupby("mmsi"):
            track = tracks.get_group(mmsi)
            views.append(view_of(track, np.minimum(own["t"].to_numpy(), track["t"].max())))
            drawn.append(own)
    return np.concatenate(views), pd.concat(drawn, ignore_index=True)


def main(data: Path = DATA) -> None:
    import keras
    from keras import layers

    views, rows = examples_of(data)
    for left_out in TRIALS:
        keras.utils.set_random_seed(0)
        convolutions = [layers.Conv1D(32, 4, 2, "same", activation="relu") for _ in range(3)]
        head = [layers.Flatten(), layers.Dropout(0.3), layers.Dense(32, "relu"), layers.Dense(1, "sigmoid")]
        network, unseen = keras.Sequential([*convolutions, *head]), rows["source"].isin(left_out).to_numpy()
        network.compile("adam", "binary_crossentropy")
        network.fit(views[~unseen], rows["truth"][~unseen].to_numpy(), batch_size=128, epochs=EPOCHS, verbose=0)
        rows.loc[unseen, "network"] = np.asarray(network(views[unseen]))[:, 0] > 0.5
    answers = rows[["network", "rule", "hauls"]].astype(float)
    print("Balanced accuracy; for ships that do not fish, the share of their slow reports that is spared.")
    print((1 - answers.sub(rows["truth"], axis=0).abs()).groupby(rows["source"]).mean().round(2).to_string())


if __name__ == "__main__":
    typer.run(main)
