"""A live job as it is deployed: SASL over TLS to the broker, a compressed topic, and tables and checkpoints on S3."""

import base64
import hmac
import json
import re
import subprocess
import threading
import time
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from kafka import KafkaAdminClient
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ConfigResource, ResourcePattern, ResourceType
from werkzeug import Request, Response
from werkzeug.serving import make_server

from jobs.java import java_program
from jobs.kafka.access import KafkaAccess, jaas_options
from jobs.kafka.broker import Broker
from jobs.kafka.java_client import SHADED, client_properties
from jobs.processes import free_port, kill_trees
from pipeline.errors import UserError
from pipeline.output.folder import Folder
from pipeline.output.publishing import new_results
from pipeline.reports import REJECTS
from tests.jobs.live import Live
from tests.jobs.mishaps import users_folder
from tests.jobs.running import FORK_SERVER, Command, get_json, runs, until, wakeline

pytest_plugins = ["tests.jobs.s3"]
PASSWORD, STORE_PASSWORD = "kafka-s3cret-word", "store-s3cret-word"
LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule required"
OAUTH = "org.apache.kafka.common.security.oauthbearer.OAuthBearer"
SIGNING_KEY = b"0123456789abcdef" * 2


def encoded(content):
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    return base64.urlsafe_b64encode(content).decode().rstrip("=")


@pytest.fixture
def token_endpoint():
    @Request.application
    def issue(request):
        if request.authorization.password != PASSWORD:
            return Response(status=401)
        claims = {"sub": "harbour", "aud": "kafka", "iat": int(time.time()), "exp": int(time.time()) + 3600}
        signed = f"{encoded({'alg': 'HS256', 'kid': 'only'})}.{encoded(claims)}"
        token = f"{signed}.{encoded(hmac.digest(SIGNING_KEY, signed.encode(), 'sha256'))}"
        return Response(json.dumps({"access_token": token}))

    server = make_server("127.0.0.1", 0, issue)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.port}/token"
    server.shutdown()


@pytest.fixture
def secured_broker(tmp_path, monkeypatch, token_endpoint):
    """The broker, its secured address, and properties files that log in by password and by OAuth."""
    (keys := tmp_path / "keys.json").write_text(
        json.dumps({"keys": [{"kty": "oct", "kid": "only", "k": encoded(SIGNING_KEY)}]})
    )
    store, address = tmp_path / "broker.p12", f"127.0.0.1:{free_port()}"
    certificate = ["-keyalg", "EC", "-dname", "CN=localhost", "-ext", "san=ip:127.0.0.1"]
    keytool = [java_program("keytool"), "-genkeypair", *certificate, "-keystore", store, "-storepass", STORE_PASSWORD]
    subprocess.run(keytool, check=True, capture_output=True)
    settings = {
        "listeners": f"SASL_SSL://{address}",
        "sasl.enabled.mechanisms": "PLAIN,OAUTHBEARER",
        "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": f"{OAUTH}LoginModule required;",
        "listener.name.sasl_ssl.oauthbearer.sasl.server.callback.handler.class": f"{OAUTH}ValidatorCallbackHandler",
        "sasl.oauthbearer.jwks.endpoint.url": f"file://{keys}",
        "sasl.oauthbearer.expected.audience": "kafka",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": f'{LOGIN} user_harbour="{PASSWORD}";',
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "allow.everyone.if.no.acl.found": "true",
        "ssl.keystore.location": str(store),
        "ssl.keystore.password": STORE_PASSWORD,
    }
    tls = f"security.protocol=SASL_SSL\nssl.truststore.location={store}\nssl.truststore.password={STORE_PASSWORD}\n"
    (by_password := tmp_path / "password.properties").write_text(
        f"{tls}sasl.mechanism=PLAIN\nsasl.jaas.config={LOGIN} \\\n  username='harbour' password='{PASSWORD}';\n"
    )
    (by_oauth := tmp_path / "oauth.properties").write_text(
        f"{tls}sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url={token_endpoint}\n"
        f"sasl.login.callback.handler.class={OAUTH}LoginCallbackHandler\n"
        f'sasl.jaas.config={OAUTH}LoginModule required clientId="harbour" clientSecret="{PASSWORD}";\n'
    )
    with monkeypatch.context() as only_for_the_broker:
        allowed = f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=file://{keys}"
        only_for_the_broker.setenv("JDK_JAVA_OPTIONS", allowed, prepend=" ")
        with Broker(tmp_path / "broker", settings=settings) as broker:
            only_for_the_broker.undo()
            yield broker, address, by_password, by_oauth


def compress_with(codec, broker, topic):
    """From now on the broker compresses what it is sent."""
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
        admin.alter_configs([setting := ConfigResource("topic", topic, {"compression.type": codec})])
        until(lambda: f"'value': '{codec}'" in str(admin.describe_configs([setting])), codec)


def test_secrets_stay_secret_and_a_job_resumes_from_s3(tmp_path, secured_broker, bucket, reports, zones, backfilled):
    broker, address, properties, by_oauth = secured_broker
    live = Live(tmp_path, address, zones, f"{bucket}/live", properties)
    pq.write_table(reports[:4_000], tmp_path / "first.parquet")
    wakeline("replay", tmp_path / "first.parquet", *live.arguments[1:5], "--kafka-properties", properties)
    for quarter, codec in enumerate(["zstd", "lz4", "snappy", "gzip"], 1):
        compress_with(codec, broker, live.topic)
        live.send(reports.slice(quarter * 4_000, 4_000))
    with live.start("--write-every-s", 3, "--kafka-properties", by_oauth) as job:
        live.until_counted(job, 19_000)
        live.until_checkpoint(job)
        url = job.job_url()
        pages = [url, *(f"{url}/{page}" for page in ("plan", "config", "jobmanager/config", "checkpoints/config"))]
        pages += [f"{url.split('/jobs/')[0]}/jobmanager/{page}" for page in ("config", "environment")]
        shown = str([get_json(page) for page in pages])
    logs = Path(re.search(r"Log: (.*)", job.said)[1]).parent
    shown += job.said + "".join(path.read_text() for path in logs.iterdir())
    assert "s3cret" not in shown + str(Folder(f"{bucket}/live/_state").get("job.json"))

    with Command(tmp_path, *live.arguments, "--write-every-s", 3, cwd=users_folder(tmp_path)) as job:
        job.until_it_says(f"Resuming from {bucket}/live/_state/checkpoints")
        live.send(reports[20_000:])
        live.finish(job, reports, backfilled)
        # With no input left, nothing but the closed channel tells of it. The next worker has to start by itself.
        kill_trees(each for each in job.processes() if runs(each, FORK_SERVER))
        job.until_it_says("Restarting from the last checkpoint, because: a Python worker died")
        live.until_checkpoint(job)
        assert job.stop_as_systemd_does() == 0
        assert "savepoint-" in job.said.splitlines()[-1] and not job.processes()
    live.assert_equals(backfilled)

    properties.write_text(properties.read_text().replace(PASSWORD, "wrong-s3cret"))
    said = wakeline(*live.arguments, status=1).stderr
    assert "Authentication failed" in said and "s3cret" not in said


def test_an_account_that_may_not_use_its_consumer_group_is_told_so_at_the_start(tmp_path, secured_broker, zones):
    broker, address, properties, _ = secured_broker
    properties.write_text(properties.read_text() + "group.id=closed\n")
    group = ResourcePattern(ResourceType.GROUP, "closed")
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
        admin.create_acls([ACL("User:harbour", "*", ACLOperation.DESCRIBE, ACLPermissionType.ALLOW, group)])
    live = Live(tmp_path, address, zones, properties=properties)
    assert "may not use the consumer group closed" in wakeline(*live.arguments, status=1).stderr
    assert not live.out.exists()


@pytest.mark.parametrize("given", [LOGIN, SHADED + LOGIN])
def test_a_class_is_shaded_once_and_nothing_else_is(tmp_path, given):
    (path := tmp_path / "properties").write_text(f"sasl.jaas.config={given} password='org.apache.kafka.x';")
    shaded = client_properties(KafkaAccess("127.0.0.1:1", path))["sasl.jaas.config"]
    assert shaded == f"{SHADED}{LOGIN} password='org.apache.kafka.x';"


@pytest.mark.parametrize(
    ("options", "password"),
    [
        ('username="u" password="a b;\'c\\"d=e"', "a b;'c\"d=e"),
        ("username = 'u' password = 'a+/\"b\\'c'", "a+/\"b'c"),
        ("username=u password=plain-word", "plain-word"),
    ],
)
def test_jaas_values_are_read_as_java_reads_them(options, password):
    assert jaas_options(f"{LOGIN} {options};") == {"username": "u", "password": password}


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
