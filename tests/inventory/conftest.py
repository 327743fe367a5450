import asyncpg
import pytest
import trustme

from tests.support.inventory import table_maker
from workers.local.postgres import local_postgres


@pytest.fixture(scope="session")
def postgres_authority():
    return trustme.CA()


@pytest.fixture(scope="session")
async def postgres(postgres_authority):
    certificate = postgres_authority.issue_cert("localhost")
    files = {
        "server.crt": certificate.cert_chain_pems[0].bytes(),
        "server.key": certificate.private_key_pem.bytes(),
    }
    async with local_postgres(files) as server:
        yield server


@pytest.fixture(scope="session")
async def sql(postgres):
    async with asyncpg.create_pool(postgres.dsn, min_size=0, max_size=4) as pool:
        yield pool


@pytest.fixture
def table(postgres, sql):
    return table_maker(postgres, sql)
