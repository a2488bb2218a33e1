"""Access to Kafka: an address and a Java client properties file, for Flink's connector and for kafka-python."""

import logging
import os
import re
import ssl
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any

import javaproperties
import typer
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError, TopicAlreadyExistsError

from jobs.java import java_program
from pipeline.errors import UserError

REACH_MS = 12_000
Address = Annotated[str, typer.Option("--kafka", metavar="HOST:PORT", help="One or more brokers, with commas.")]
PropertiesFile = Annotated[
    Path | None, typer.Option("--kafka-properties", help="SASL and TLS settings, as a Java client properties file.")
]


def check_topic_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name):
        raise UserError(f"{name!r} is not a topic name: use letters, digits, '.', '_' and '-'.")


def jaas_options(line: str) -> dict[str, str]:
    """Java takes a value in double quotes, in single quotes, or bare."""
    found = re.findall(r"""([\w.-]+)\s*=\s*(?:(["'])((?:(?!\2)[^\\]|\\.)*)\2|([^\s;]+))""", line)
    return {key: bare or re.sub(r"\\(.)", r"\1", quoted) for key, _, quoted, bare in found}


class KafkaAccess:
    def __init__(self, address: str, properties_file: Path | None = None) -> None:
        if not re.fullmatch(r"[^\s,/]+:\d{1,5}(,[^\s,/]+:\d{1,5})*", address):
            raise UserError(f"--kafka takes HOST:PORT, not {address!r}.")
        self.address, self._file = address, properties_file
        self.properties: dict[str, str] = {}
        if properties_file is not None:
            try:
                self.properties = javaproperties.loads(properties_file.read_text(encoding="utf-8-sig"))
            except OSError as error:
                raise UserError(f"{properties_file}: {error.strerror}.") from None
            except ValueError:  # the parser's message could quote a secret
                raise UserError(f"{properties_file} is not a Java properties file in UTF-8.") from None
        logging.getLogger("kafka").setLevel(logging.CRITICAL)

    def producer(self, **options: Any) -> KafkaProducer:
        with self._reaching():
            return KafkaProducer(**self._options(), **options)

    def consumer(self, **options: Any) -> KafkaConsumer:
        with self._reaching():
            return KafkaConsumer(**self._options(), **options)

    def ensure_topics(self, names: Iterable[str]) -> None:
        """Create those that are missing, with the broker's default partitions and replicas."""
        names = list(names)
        for name in names:
            check_topic_name(name)
        with self._reaching(), closing(KafkaAdminClient(**self._options())) as admin:
            for name in sorted(set(names) - set(admin.list_topics())):
                try:
                    admin.create_topics([name], wait_for_metadata=True)
                except TopicAlreadyExistsError:
                    continue

    def unreachable(self, cause: str) -> UserError:
        hint = f"the settings in {self._file}" if self._file else "whether it needs --kafka-properties for SASL or TLS"
        return UserError(f"Cannot use Kafka at {self.address} ({cause}). Check the address, and {hint}.")

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (KafkaError, ssl.SSLError) as error:
            raise self.unreachable(type(error).__name__) from None

    def _options(self) -> dict[str, Any]:
        protocol = self.properties.get("security.protocol", "PLAINTEXT").strip().upper()
        options: dict[str, Any] = {
            "bootstrap_servers": self.address.split(","),
            "bootstrap_timeout_ms": REACH_MS,
            "security_protocol": protocol,
        }
        if protocol.startswith("SASL"):
            login = jaas_options(self.properties.get("sasl.jaas.config", ""))
            if not {"username", "password"} <= set(login):
                raise UserError(f"{self._file}: this command needs a username and a password in sasl.jaas.config.")
            options["sasl_mechanism"] = self.properties.get("sasl.mechanism", "PLAIN").strip()
            options |= {f"sasl_plain_{key}": login[key] for key in ("username", "password")}
        if protocol.endswith("SSL"):
            options["ssl_context"] = context = self._tls()
            options["ssl_check_hostname"] = context.check_hostname
        return options

    def _tls(self) -> ssl.SSLContext:
        given = self.properties
        context = ssl.create_default_context(cadata=given.get("ssl.truststore.certificates") or self._trusted())
        context.check_hostname = given.get("ssl.endpoint.identification.algorithm") != ""
        if keystore := given.get("ssl.keystore.location"):
            if given.get("ssl.keystore.type") != "PEM":
                raise UserError(f"{self._file}: this command takes a client key only with ssl.keystore.type=PEM.")
            context.load_cert_chain(keystore, password=given.get("ssl.key.password", ""))
        return context

    def _trusted(self) -> str | None:
        store = self.properties.get("ssl.truststore.location")
        if store is None or self.properties.get("ssl.truststore.type") == "PEM":
            return store and Path(store).read_text()
        listing = [java_program("keytool"), "-list", "-rfc", "-keystore", store, "-storepass:env", "STORE_PASSWORD"]
        secret = {"STORE_PASSWORD": self.properties.get("ssl.truststore.password", "")}
        listed = subprocess.run(listing, env=os.environ | secret, capture_output=True, text=True, check=False).stdout
        certificates = re.findall(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", listed, re.DOTALL)
        if not certificates:
            raise UserError(f"{store}: no certificate could be read. Check ssl.truststore.password in {self._file}.")
        return "\n".join(certificates)
