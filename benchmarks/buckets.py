"""An S3 client that is not ours, for baselines and for reading what a contender wrote."""

from obstore.store import S3Store

from workers.local.s3 import BUCKET, LocalS3


def open_bucket(server: LocalS3, account: str) -> S3Store:
    return S3Store(
        BUCKET,
        endpoint=server.url,
        access_key_id=account,
        secret_access_key=server.secret_key,
        client_options={"allow_http": True},
    )
