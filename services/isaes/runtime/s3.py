"""An S3 bucket as a blob store."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from isaes.runtime.settings import Bucket
from isaes.runtime.stores import CHUNK_BYTES
from isaes.sdk.errors import StorageFailure

log = logging.getLogger(__name__)


class BucketStore:
    def __init__(self, bucket: Bucket) -> None:
        self.name = f"the bucket {bucket.bucket}/{bucket.prefix}".rstrip("/")
        # With the keys and the endpoint given, no other source of credentials is ever asked.
        with self._failures():
            self._s3 = S3Store(
                bucket.bucket,
                prefix=bucket.prefix or None,
                endpoint=bucket.endpoint,
                region=bucket.region,
                access_key_id=bucket.access_key_id,
                secret_access_key=bucket.secret_access_key.get_secret_value(),
                client_options={"allow_http": bucket.endpoint.startswith("http:"), "timeout": timedelta(seconds=60)},
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=60)},
            )

    def put(self, files: Mapping[str, Path]) -> None:
        with self._failures(), ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda key: self._s3.put(key, files[key], max_concurrency=4), files))

    def chunks(self, key: str) -> Iterator[bytes] | None:
        with self._failures():
            try:
                size = self._s3.head(key)["size"]
            except FileNotFoundError:
                return None
        return self._ranges(key, size)

    def erase(self, keys: Sequence[str]) -> None:
        with self._failures():
            self._s3.delete(keys)

    def check(self) -> None:
        with self._failures():
            self._s3.list_with_delimiter()

    def _ranges(self, key: str, size: int) -> Iterator[bytes]:
        """A request for each stretch, so that neither a large blob nor a slow reader meets the timeout."""
        for start in range(0, size, 8 * CHUNK_BYTES):
            with self._failures():
                stretch = memoryview(self._s3.get_range(key, start=start, end=min(size, start + 8 * CHUNK_BYTES)))
            yield from (bytes(stretch[at : at + CHUNK_BYTES]) for at in range(0, len(stretch), CHUNK_BYTES))

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            log.info("%s failed: %s", self.name, error)
            raise StorageFailure(
                f"The blob store cannot use {self.name} ({type(error).__name__}); check its endpoint and keys."
            ) from error
