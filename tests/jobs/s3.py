"""An S3 service on loopback that is as slow to answer as a real one, so that races with it show."""

import logging
import threading
import time
import urllib.request
from contextlib import contextmanager

import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

LATENCY_S = 0.025


class Service:
    """`before` is called with each request's WSGI environment, before the request is served."""

    def __init__(self):
        self.before = lambda request: None
        self._s3, self._one_at_a_time = DomainDispatcherApplication(create_backend_app), threading.Lock()

    def __call__(self, request, respond):
        time.sleep(LATENCY_S)
        self.before(request)
        with self._one_at_a_time:  # moto does not check a condition and write in one step
            return list(self._s3(request, respond))


@contextmanager
def serving():
    """Has one empty bucket. Commands that are started meanwhile find it through the environment."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, service := Service(), threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    endpoint, name = f"http://127.0.0.1:{server.port}", f"results-{server.port}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "aws-s3cret-word")
        patch.setenv("AWS_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        urllib.request.urlopen(urllib.request.Request(f"{endpoint}/{name}", method="PUT")).close()
        service.bucket = f"s3://{name}"
        yield service
    server.shutdown()


@pytest.fixture
def s3():
    with serving() as service:
        yield service


@pytest.fixture
def bucket(s3):
    """The s3:// address of an empty bucket."""
    return s3.bucket
