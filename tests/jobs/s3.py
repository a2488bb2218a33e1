"""An S3 service on loopback that is as slow to answer as a real one, so that races with it show."""

import logging
import threading
import time
import urllib.request

import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

LATENCY_S = 0.025


@pytest.fixture
def bucket(monkeypatch):
    """The s3:// address of an empty bucket. Commands that the test starts find it through the environment."""
    s3 = DomainDispatcherApplication(create_backend_app)

    def distant(request, respond):
        time.sleep(LATENCY_S)
        return s3(request, respond)

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, distant, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    endpoint, name = f"http://127.0.0.1:{server.port}", f"results-{server.port}"
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "aws-s3cret-word")
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    urllib.request.urlopen(urllib.request.Request(f"{endpoint}/{name}", method="PUT")).close()
    yield f"s3://{name}"
    server.shutdown()
