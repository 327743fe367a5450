"""A certificate for the servers that tests and benchmarks start. It needs the dev packages."""

from pathlib import Path

import trustme
from cryptography.hazmat.primitives import serialization


def certify_localhost(path: Path) -> bytes:
    """Write a key and its certificate to one PEM file, and return the issuer's certificate."""
    authority = trustme.CA()
    issued = authority.issue_cert("localhost")
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,  # the only one that Java reads
        serialization.NoEncryption(),
    )
    path.write_bytes(key + issued.cert_chain_pems[0].bytes())
    return authority.cert_pem.bytes()
