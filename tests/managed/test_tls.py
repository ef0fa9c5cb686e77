"""Postgres's certificate comes from a private authority."""

import pytest
import sqlalchemy as sa
import trustme

from tests.managed.servers import PASSWORD
from toolq.errors import ToolqError
from toolq.store.database import Database


@pytest.fixture(scope="module")
def urls(stores):
    return stores.new_database()


async def refusal_of(url):
    database = Database(url)
    with pytest.raises(ToolqError) as refusal:
        await database.run(sa.select(1))
    await database.close()
    assert PASSWORD not in str(refusal.value)
    return str(refusal.value)


async def test_another_authority_is_refused(stores, urls, tmp_path):
    trustme.CA().cert_pem.write_to_path(other := tmp_path / "other.pem")
    for url in urls:
        refusal = await refusal_of(url.replace(str(stores.authority), str(other)))
        assert "its certificate is not trusted" in refusal and "sslrootcert" in refusal


async def test_another_name_is_refused(urls):
    assert "not valid for 'localhost'" in await refusal_of(
        urls[0].replace("127.0.0.1", "localhost")
    )


def test_a_missing_file_is_named(urls):
    with pytest.raises(ToolqError, match=r"sslrootcert: no such file: .*ca\.pem\.missing"):
        Database(urls[0] + ".missing")


async def test_checking_needs_an_authority(urls, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("PGSSLROOTCERT", raising=False)
    assert "root certificate file" in await refusal_of(urls[0].partition("&sslrootcert")[0])
