"""What a network has to beat: a speed rule, and the paper's random forest and SVM on its three features."""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from models.activity.measures import STILL_KN, Motion
from models.activity.rules import CLASSES, FISHING_KN

PAPER_FEATURES = ["mean_kn", "deviation_kn", "moved_m"]
SWING_M = 50.0
_MOST_FOR_FOREST, _MOST_FOR_SVM = 30_000, 5_000


def features_of(motion: Motion) -> pd.DataFrame:
    whole = {name: getattr(motion, name)(motion.start) for name in PAPER_FEATURES}
    return pd.DataFrame({**whole, "now_kn": motion.now_kn, "stop_box_m": motion.stop_box_m})


def baselines(
    known: pd.DataFrame, truth: np.ndarray, asked: pd.DataFrame, classes: tuple[str, ...]
) -> dict[str, np.ndarray]:
    """Each method's class indices for `asked`, after learning `truth` from `known`. Those that cannot are left out."""
    answers = {}
    if set(classes) <= set(CLASSES):
        working = asked["now_kn"].between(*FISHING_KN) & asked["mean_kn"].between(*FISHING_KN)
        cases = [working & ("fishing" in classes), asked["now_kn"] >= STILL_KN, asked["stop_box_m"] > SWING_M]
        names = np.select(cases, ["fishing", "underway", "anchored" if "anchored" in classes else "moored"], "moored")
        answers["speed rule"] = pd.Index(classes).get_indexer(names)
    learners = {
        "random forest": (RandomForestClassifier(60, min_samples_leaf=2, random_state=0), _MOST_FOR_FOREST),
        "SVM": (make_pipeline(StandardScaler(), SVC(C=10)), _MOST_FOR_SVM),
    }
    order = np.random.default_rng(0).permutation(len(known))
    for name, (learner, most) in learners.items():
        if len(set(truth[order[:most]])) > 1:
            # On a log scale: in plain metres the SVM cannot tell a berth from an anchorage.
            learner.fit(np.log1p(known[PAPER_FEATURES].to_numpy()[order[:most]]), truth[order[:most]])
            answers[name] = learner.predict(np.log1p(asked[PAPER_FEATURES].to_numpy()))
    return answers
