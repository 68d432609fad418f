"""An S3 bucket as storage. This is imported only if one is used."""

from functools import cached_property
from typing import Any

from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from storages.backends.s3 import S3Storage

from approvals.files import storage

# More than any file. A transfer in parts holds each part in memory.
_IN_ONE_PART_BYTES = 1024**3


class S3Bucket(S3Storage):
    def __init__(self, bucket_name: str, location: str) -> None:
        super().__init__(
            bucket_name=bucket_name,
            location=location,
            object_parameters={"ContentType": storage.STORED_TYPE},
            max_memory_size=storage.PIECE_BYTES,
            client_config=Config(
                connect_timeout=storage.SILENCE_SECONDS,
                read_timeout=storage.SILENCE_SECONDS,
                retries={"mode": "standard", "total_max_attempts": 2},
                max_pool_connections=20,
            ),
            transfer_config=TransferConfig(
                multipart_threshold=_IN_ONE_PART_BYTES,
                num_download_attempts=1,
                use_threads=False,
                preferred_transfer_client="classic",
            ),
        )

    @cached_property
    def connection(self) -> Any:
        """One for all threads, as its `bucket` is. Each would take megabytes, and seek a token."""
        return super().connection
