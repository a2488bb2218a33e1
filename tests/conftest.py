import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
# No job here lives long enough to repay Java's optimising compiler.
os.environ.setdefault("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1")


@pytest.fixture(scope="session")
def shared():
    """Real tracks and files, kept beside the checkout. Tests that need them skip without them."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """The address of a real Kafka broker on loopback."""
    from jobs.kafka.broker import Broker

    with Broker(tmp_path_factory.mktemp("broker")) as running:
        yield running.address
