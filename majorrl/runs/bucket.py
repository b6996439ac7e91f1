"""The objects under an s3:// prefix. Credentials, region and endpoint are boto3's own affair."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from majorrl.errors import InputError, RunError

URL = re.compile(r"[a-z][a-z0-9]+://", re.IGNORECASE)
ABSENT = ("NoSuchKey", "404")
OVERTAKEN = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
MOST_DELETED = 1000  # in one request


class BucketError(RunError):
    pass


def is_url(location: object) -> bool:
    return isinstance(location, str) and bool(URL.match(location))


def absolute(location: str | PathLike[str]) -> str:
    return (
        re.sub(r"(?<=[^:/])/+$", "", str(location))
        if is_url(location)
        else str(Path(location).expanduser().absolute())
    )


class Bucket:
    def __init__(self, url: str) -> None:
        scheme, _, rest = url.partition("://")
        self.name, _, folder = rest.strip("/").partition("/")
        if scheme != "s3" or not self.name:
            raise InputError(f"{url} is not a place for a run. Give a path, or s3://BUCKET/FOLDER.")
        try:
            import boto3
            from botocore.config import Config
        except ModuleNotFoundError:
            raise InputError("s3:// needs boto3. In majorrl's checkout, run: pip install '.[s3]'") from None
        self.url, self.prefix = url, folder and f"{folder}/"
        with self._asking():
            options = Config(connect_timeout=10, read_timeout=30, retries={"mode": "standard"})
            self.client = boto3.Session().client("s3", config=options)

    def sizes(self, folder: str = "", deep: bool = False) -> dict[str, int]:
        """Of the objects in a folder, by their names from the run's top."""
        where = {"Bucket": self.name, "Prefix": self.prefix + folder} | ({} if deep else {"Delimiter": "/"})
        with self._asking():
            pages = self.client.get_paginator("list_objects_v2").paginate(**where)
            listed = [one for page in pages for one in page.get("Contents", ())]
        return {one["Key"].removeprefix(self.prefix): one["Size"] for one in listed if one["Key"][-1] != "/"}

    def read(self, name: str) -> tuple[bytes, str] | None:
        """With its version."""
        with self._asking(*ABSENT):
            answer = self.client.get_object(**self._at(name))
            return answer["Body"].read(), answer["ETag"]
        return None

    def version(self, name: str) -> str | None:
        with self._asking(*ABSENT):
            return str(self.client.head_object(**self._at(name))["ETag"])
        return None

    def write(self, name: str, data: bytes) -> None:
        """The server checks it against a checksum."""
        with self._asking():
            self.client.put_object(**self._at(name), Body=data)

    def swap(self, name: str, data: bytes, version: str | None) -> bool:
        """Write only over that version, or with None only where nothing is."""
        condition = {"IfMatch": version} if version else {"IfNoneMatch": "*"}
        with self._asking(*OVERTAKEN):
            self.client.put_object(**self._at(name), Body=data, **condition)
            return True
        return False

    def delete(self, names: Collection[str]) -> None:
        keys = [{"Key": self.prefix + name} for name in sorted(names)]
        for start in range(0, len(keys), MOST_DELETED):
            with self._asking():
                some = {"Objects": keys[start : start + MOST_DELETED]}
                refusals = self.client.delete_objects(Bucket=self.name, Delete=some).get("Errors")
            if refusals:
                raise BucketError(f"{self.url}: Cannot delete {refusals[0]['Key']}: {refusals[0]['Code']}.")

    def _at(self, name: str) -> dict[str, Any]:
        return {"Bucket": self.name, "Key": self.prefix + name}

    @contextmanager
    def _asking(self, *expected: str) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except (BotoCoreError, ClientError) as error:
            if not (isinstance(error, ClientError) and error.response["Error"].get("Code") in expected):
                raise BucketError(f"{self.url}: {' '.join(str(error).split())}") from None
