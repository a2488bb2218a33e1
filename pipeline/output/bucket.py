"""Files on S3. Each is put in one request, so it is whole or absent."""

import os
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache
from typing import Any

import boto3
import botocore.exceptions
import pyarrow as pa
from obstore import exceptions
from obstore.auth.boto3 import Boto3CredentialProvider
from obstore.store import S3Store

from pipeline.errors import UserError

_THREADS = 16
# boto3 hands out temporary credentials until ten minutes before they expire.
_CREDENTIALS_LAST = timedelta(minutes=9)


class Bucket:
    """Paths are whole s3:// addresses.

    Wakeline writes no empty file, so an empty object is left out of every list. It is another tool's marker for a
    folder, or an upload that release 0.2 broke off.
    """

    def __init__(self, location: str) -> None:
        self._name = location.split("/")[2]

    def entries(self, path: str) -> list[str]:
        with self._asked(path) as (store, key):
            found = store.list_with_delimiter(key or None)
        keys = [*found["common_prefixes"], *(each["path"] for each in found["objects"] if each["size"])]
        return list({each.rpartition("/")[2] for each in keys})

    def sizes(self, path: str, recursive: bool) -> dict[str, int]:
        with self._asked(path) as (store, key):
            if recursive:
                found = store.list(key or None, chunk_size=1000).collect()
            else:
                found = store.list_with_delimiter(key or None)["objects"]
        sizes = {each["path"].removeprefix(key).lstrip("/"): each["size"] for each in found}
        return {name: size for name, size in sizes.items() if size and "/." not in f"/{name}"}

    def is_file(self, path: str) -> bool:
        with suppress(FileNotFoundError), self._asked(path) as (store, key):
            return bool(key and store.head(key))
        return False

    def open(self, path: str) -> pa.NativeFile:
        return pa.BufferReader(self.get(path))

    def get(self, path: str) -> bytes:
        return self.get_tagged(path)[0]

    def get_tagged(self, path: str) -> tuple[bytes, str]:
        with self._asked(path) as (store, key):
            found = store.get(key)
            tag = found.meta["e_tag"]
            return bytes(found.bytes()), tag

    def put(self, path: str, content: bytes | pa.Buffer) -> None:
        with self._asked(path) as (store, key):
            store.put(key, bytes(content), use_multipart=False)

    def put_if(self, path: str, content: bytes, tag: str | None) -> None:
        """Does nothing unless the file still has this tag or, with none, is still absent."""
        unmet = exceptions.AlreadyExistsError, exceptions.PreconditionError
        with self._asked(path) as (store, key), suppress(*unmet):
            store.put(key, content, mode={"e_tag": tag} if tag else "create")

    def move(self, source: str, names: Collection[str], target: str) -> None:
        """All are copied before any is deleted, so a kill can leave both."""

        def copy(name: str) -> None:
            with self._asked(f"{source}/{name}") as (store, key):
                store.copy(key, _key(f"{target}/{name}"))

        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(copy, names))
        self.delete([f"{source}/{name}" for name in names])

    def delete(self, paths: Collection[str]) -> None:
        if paths:
            with self._asked(next(iter(paths))) as (store, _):
                store.delete(list(map(_key, paths)))

    def remove(self, path: str) -> None:
        with self._asked(path) as (store, key):
            if keys := [each["path"] for each in store.list(key or None, chunk_size=1000).collect()]:
                store.delete(keys)

    @contextmanager
    def _asked(self, path: str) -> Iterator[tuple[Any, str]]:
        """The client and the path's key. Failures become those of a disk."""
        try:
            settings = tuple(sorted(item for item in os.environ.items() if item[0].startswith("AWS_")))
            yield _client(self._name, settings), _key(path)
        except botocore.exceptions.BotoCoreError as error:
            raise UserError(f"{path}: {error}") from error
        except (FileNotFoundError, exceptions.BaseError) as error:
            is_absent = isinstance(error, FileNotFoundError) and "NoSuchBucket" not in str(error)
            cause = " ".join(str(error).partition("Debug source")[0].split())
            raise (FileNotFoundError if is_absent else OSError)(f"{path}: {cause}") from error


def _key(path: str) -> str:
    return path.removeprefix("s3://").partition("/")[2]


@lru_cache(maxsize=8)
def _client(bucket: str, settings: tuple[tuple[str, str], ...]) -> S3Store:
    """obstore reads only the AWS_* variables. boto3 adds the profiles and files."""
    session, variables = boto3.Session(), dict(settings)
    config: Any = {"region": variables.get("AWS_REGION") or session.region_name or "us-east-1"}
    credentials = Boto3CredentialProvider(session, ttl=_CREDENTIALS_LAST) if session.get_credentials() else None
    return S3Store(
        bucket,
        config=config if credentials else config | {"skip_signature": True},
        credential_provider=credentials,
        client_options={
            "allow_http": variables.get("AWS_ENDPOINT_URL", "").startswith("http://"),
            "timeout": timedelta(minutes=10),  # for a whole request, and a shard's state can be large
        },
        retry_config={"max_retries": 5, "retry_timeout": timedelta(seconds=30)},
    )
