import hashlib
from datetime import UTC, datetime

import pytest

from kubetempo.problems import Blocked
from kubetempo.rules.inventory.buckets import AccessKey, Bucket, parse_endpoint

AWS, GOOGLE = "https://s3.amazonaws.com", "https://storage.googleapis.com"
IRELAND = "https://s3.eu-west-1.amazonaws.com"


@pytest.mark.parametrize(
    ("type_", "endpoint", "bucket"),
    [
        ("s3", "s3://b", Bucket(AWS, "b", "")),
        ("s3", " S3://b/a/c/\n", Bucket(AWS, "b", "a/c/")),
        ("s3", "b/a", Bucket(AWS, "b", "a/")),
        ("s3", f"{IRELAND}/b", Bucket(IRELAND, "b", "", "eu-west-1")),
        ("s3", "http://Minio:9000/b/a%20c", Bucket("http://minio:9000", "b", "a c/")),
        ("s3", "https://[fd00::1]:443/b", Bucket("https://[fd00::1]", "b", "")),
        ("gcs", "gs://b/a", Bucket(GOOGLE, "b", "a/")),
        ("gcs", "b", Bucket(GOOGLE, "b", "")),
        ("gcs", f"{GOOGLE}/b", Bucket(GOOGLE, "b", "")),
    ],
)
def test_endpoints(type_, endpoint, bucket):
    assert parse_endpoint(type_, endpoint) == bucket


@pytest.mark.parametrize(
    "endpoint",
    [
        "",
        "s3://",
        "https://host",
        "gs://b",
        "file:///b",
        "s3://key:hush@b",
        "https://key:hush@host/b",
        "https://key:hush/more@host/b",
        "https://host/b?token=hush",
        "https://host:99999/b",
        "https://host/../b",
        "s3://b/a/../c",
    ],
)
def test_a_bad_endpoint_is_refused_and_not_quoted(endpoint):
    with pytest.raises(Blocked, match=r"spec\.endpoint") as raised:
        parse_endpoint("s3", endpoint)
    assert "hush" not in raised.value.message


@pytest.mark.parametrize(
    ("endpoint", "region", "origin"),
    [
        ("s3://b", "eu-west-1", IRELAND),
        ("https://s3.us-west-2.amazonaws.com/b", "eu-west-1", IRELAND),
        ("s3://b", "cn-north-1", "https://s3.cn-north-1.amazonaws.com.cn"),
        ("https://minio/b", "eu-west-1", "https://minio"),
    ],
)
def test_only_aws_has_a_host_for_each_region(endpoint, region, origin):
    assert parse_endpoint("s3", endpoint).in_region(region) == Bucket(origin, "b", "", region)


def test_the_signature_of_the_worked_example_in_the_s3_reference():
    key = AccessKey("AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY")
    headers = {"range": "bytes=0-9", "x-amz-content-sha256": hashlib.sha256().hexdigest()}
    url = "https://examplebucket.s3.amazonaws.com/test.txt"
    signed = key.sign("GET", url, headers, "us-east-1", datetime(2013, 5, 24, tzinfo=UTC))
    assert signed["authorization"].endswith(
        "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41"
    )
