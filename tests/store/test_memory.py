"""Whatever the machine's cores, a query that passes the memory limit spills."""

import duckdb
import pytest

from clickloop.store import sql


@pytest.mark.parametrize("cores", [1, 128])
def test_a_large_grouping_fits_the_least_memory(cores, tmp_path, monkeypatch):
    connect = duckdb.connect
    monkeypatch.setattr(duckdb, "connect", lambda config: connect(config=config | {"threads": cores}))
    with sql.connect(tmp_path, tmp_path, 512) as engine:
        engine.db.execute("create table users as select hash(n) as id from range(15_000_000) as numbers (n)")
        assert engine.db.execute("select count(distinct id) from users").fetchone() == (15_000_000,)
        repeated = (
            "select count(*) from (select 1 from users group by 'u' || id % 1e7::int having count(*) > 20)"
        )
        assert engine.db.execute(repeated).fetchone() == (0,)
