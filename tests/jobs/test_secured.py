"""A live job as it is deployed: SASL over TLS to the broker, and tables and checkpoints on S3."""

import re
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from jobs.java import java_program
from jobs.kafka.broker import Broker
from jobs.processes import free_port
from pipeline.errors import UserError
from pipeline.output.folder import Folder
from pipeline.output.publishing import new_results
from pipeline.reports import REJECTS
from tests.jobs.live import Live
from tests.jobs.running import get_json, wakeline

pytest_plugins = ["tests.jobs.s3"]
PASSWORD, STORE_PASSWORD = "kafka-s3cret-word", "store-s3cret-word"
LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule required"


@pytest.fixture
def secured_broker(tmp_path):
    """Its address, and the client's properties file."""
    store, address = tmp_path / "broker.p12", f"127.0.0.1:{free_port()}"
    certificate = ["-keyalg", "EC", "-dname", "CN=localhost", "-ext", "san=ip:127.0.0.1"]
    keytool = [java_program("keytool"), "-genkeypair", *certificate, "-keystore", store, "-storepass", STORE_PASSWORD]
    subprocess.run(keytool, check=True, capture_output=True)
    settings = {
        "listeners": f"SASL_SSL://{address}",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": f'{LOGIN} user_harbour="{PASSWORD}";',
        "ssl.keystore.location": str(store),
        "ssl.keystore.password": STORE_PASSWORD,
    }
    (properties := tmp_path / "client.properties").write_text(
        "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n"
        f'sasl.jaas.config={LOGIN} \\\n  username="harbour" password="{PASSWORD}";\n'
        f"ssl.truststore.location={store}\nssl.truststore.password={STORE_PASSWORD}\n"
    )
    with Broker(tmp_path / "broker", settings=settings):
        yield address, properties


def test_secrets_stay_secret_and_a_job_resumes_from_s3(tmp_path, secured_broker, bucket, reports, zones, backfilled):
    address, properties = secured_broker
    live = Live(tmp_path, address, zones, f"{bucket}/live", properties)
    pq.write_table(reports[:20_000], tmp_path / "first.parquet")
    wakeline("replay", tmp_path / "first.parquet", *live.arguments[1:5], "--kafka-properties", properties)
    with live.start("--write-every-s", 3) as job:
        live.until_counted(job, 19_000)
        live.until_checkpoint(job)
        url = job.job_url()
        pages = [url, *(f"{url}/{page}" for page in ("plan", "config", "jobmanager/config", "checkpoints/config"))]
        pages += [f"{url.split('/jobs/')[0]}/jobmanager/{page}" for page in ("config", "environment")]
        shown = str([get_json(page) for page in pages])
    logs = Path(re.search(r"Log: (.*)", job.said)[1]).parent
    shown += job.said + "".join(path.read_text() for path in logs.iterdir())
    assert "s3cret" not in shown + str(Folder(f"{bucket}/live/_state").get("job.json"))

    with live.start("--write-every-s", 3) as job:
        job.until_it_says(f"Resuming from {bucket}/live/_state/checkpoints")
        live.send(reports[20_000:])
        live.finish(job, reports, backfilled)
        assert job.stop() == 0
    live.assert_equals(backfilled)

    properties.write_text(properties.read_text().replace(PASSWORD, "wrong-s3cret"))
    said = wakeline(*live.arguments, status=1).stderr
    assert "Authentication failed" in said and "s3cret" not in said


def test_a_staged_result_appears_on_s3_whole_or_not_at_all(bucket):
    rows = REJECTS.rows(reason=["late"], timestamp=[86_400_000])
    with pytest.raises(KeyboardInterrupt), new_results(f"{bucket}/out", "wakeline compress") as staging:
        staging.write(REJECTS, rows, "a")
        raise KeyboardInterrupt
    assert Folder(f"{bucket}/out").names(recursive=True) == []
    with new_results(f"{bucket}/out", "wakeline compress") as staging:
        staging.write(REJECTS, rows, "a")
        staging.write_summary({})
    assert Folder(f"{bucket}/out").names(recursive=True) == ["rejects/date=1970-01-02/a.parquet", "summary.json"]
    with pytest.raises(UserError, match="already holds results"):
        Folder(f"{bucket}/out").refuse_if_used()


def test_input_is_read_from_s3(tmp_path, bucket):
    Folder(bucket).put("in/a.csv", b"mmsi,timestamp,lat,lon\n7,2024-03-05T10:00:00Z,55.5,10.25\n")
    wakeline("convert", f"{bucket}/in", "--out", tmp_path / "a.parquet")
    assert pq.read_table(tmp_path / "a.parquet")["lon"].to_pylist() == [10.25]
