"""Objects below a prefix of an S3 bucket. Nothing rests on conditional puts, which some servers ignore."""

import base64
import hashlib
import mimetypes
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import boto3
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from pydantic import SecretStr

from nightbench.model.errors import InputError, NotStored, StoreError
from nightbench.store.access import S3Access
from nightbench.store.objects import Entry, Objects, checked

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_MOST_KEYS_A_DELETE = 1000


def session(access: S3Access) -> boto3.Session:
    def reveal(secret: SecretStr | None) -> str | None:
        return secret.get_secret_value() if secret else None

    return boto3.Session(
        aws_access_key_id=reveal(access.access_key_id),
        aws_secret_access_key=reveal(access.secret_access_key),
        aws_session_token=reveal(access.session_token),
        region_name=access.region,
    )


def _with_md5(request: AWSRequest, **_: object) -> None:
    """Many S3 servers refuse boto3's CRC checksums, and all take Content-MD5. Some demand it of a bulk delete."""
    for name in list(request.headers):
        if name.lower().startswith(("x-amz-checksum-", "x-amz-sdk-checksum-", "content-md5")):
            del request.headers[name]
    body: Any = request.data
    checksum = hashlib.md5(body if isinstance(body, bytes) else body.getvalue(), usedforsecurity=False)
    request.headers["Content-MD5"] = base64.b64encode(checksum.digest()).decode()


class Bucket(Objects):
    def __init__(self, location: str, access: S3Access) -> None:
        self.location = location.rstrip("/")
        self.bucket, _, prefix = self.location.removeprefix("s3://").partition("/")
        self.prefix = f"{prefix}/" if prefix else ""
        config = Config(
            connect_timeout=10,
            read_timeout=60,
            retries={"mode": "standard", "total_max_attempts": 4},
            max_pool_connections=64,
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        try:
            self.client: S3Client = session(access).client("s3", endpoint_url=access.endpoint, config=config)
        except (BotoCoreError, ValueError) as error:
            raise InputError(f"Could not open {self.location}: {error}") from error
        for operation in ("PutObject", "DeleteObjects"):
            self.client.meta.events.register(f"before-sign.s3.{operation}", _with_md5)

    def check(self) -> None:
        probe = f".{uuid.uuid4().hex}"
        try:
            # Listing comes first, because some servers create a missing bucket on the first write.
            self.folders(f"{probe}/")
            self.write(probe, b"\n")
            self.delete([probe])
        except StoreError as error:
            raise InputError(f"The store {self.location} can't be used: {_cause(error.__cause__, self)}") from error

    def read(self, key: str) -> bytes:
        with self._doing("read", key):
            return self.client.get_object(Bucket=self.bucket, Key=self.prefix + checked(key))["Body"].read()

    def download(self, key: str, destination: Path) -> None:
        with self._doing("read", key):
            self.client.download_file(self.bucket, self.prefix + checked(key), str(destination))

    def write(self, key: str, content: bytes) -> None:
        kind = mimetypes.guess_type(key)[0] or "text/plain"
        with self._doing("write", key):
            self.client.put_object(Bucket=self.bucket, Key=self.prefix + checked(key), Body=content, ContentType=kind)

    def entries(self, prefix: str = "") -> Iterator[Entry]:
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=self.prefix + prefix)
        with self._doing("list", prefix):
            listed = [item for page in pages for item in page.get("Contents", ()) if not item["Key"].endswith("/")]
        found = (Entry(item["Key"].removeprefix(self.prefix), item["Size"], item["LastModified"]) for item in listed)
        return iter(sorted(found, key=lambda entry: entry.key))

    def folders(self, prefix: str, after: str = "") -> list[str]:
        below = self.prefix + prefix
        # One character short, because servers differ on whether the folder that StartAfter names is listed.
        start = below + after[:-1] if after else ""
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=self.bucket, Prefix=below, Delimiter="/", StartAfter=start
        )
        with self._doing("list", prefix):
            names = {item["Prefix"][len(below) : -1] for page in pages for item in page.get("CommonPrefixes", ())}
        return sorted(name for name in names if name >= after)

    def delete(self, keys: Iterable[str]) -> None:
        names = [self.prefix + checked(key) for key in keys]
        for start in range(0, len(names), _MOST_KEYS_A_DELETE):
            batch = names[start : start + _MOST_KEYS_A_DELETE]
            with self._doing("delete", batch[0]):
                reply = self.client.delete_objects(
                    Bucket=self.bucket, Delete={"Objects": [{"Key": name} for name in batch], "Quiet": True}
                )
            for refusal in reply.get("Errors", ()):
                raise StoreError(f"Could not delete {refusal.get('Key')}: {refusal.get('Message')}")

    def address(self, key: str) -> str:
        return f"{self.location}/{key}"

    @contextmanager
    def _doing(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except (ClientError, BotoCoreError) as error:
            if _code(error) in ("NoSuchKey", "404") and verb == "read":
                raise NotStored(f"{self.location} has no {key}") from error
            raise StoreError(f"Could not {verb} {self.address(key)}: {_cause(error, self)}") from error


def _code(error: BaseException | None) -> str:
    return error.response.get("Error", {}).get("Code", "") if isinstance(error, ClientError) else ""


def _cause(error: BaseException | None, bucket: Bucket) -> str:
    if isinstance(error, NoCredentialsError):
        return "there are no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or `s3.conn_id` in Airflow"
    if _code(error) == "NoSuchBucket":
        return f"the bucket {bucket.bucket!r} does not exist; create it, or correct the name"
    if _code(error) in ("AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch", "403"):
        return f"the server refused the credentials ({_code(error)}); check them, and their rights on the bucket"
    return " ".join(str(error or "the server refused to delete").split())
