"""Whatever the machine's cores, a query that passes the memory limit spills."""

import duckdb
import pyarrow.parquet as pq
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


def test_long_lists_are_stored_in_pieces_that_a_reader_can_hold(tmp_path):
    with sql.connect(tmp_path, tmp_path, 2000) as engine:
        lists = "select repeat(n::varchar, 200) as results from range(120_000) as numbers (n)"
        engine.db.execute(f"create view searches as {lists}")
        engine.write("searches", tmp_path / "searches.parquet")
    stored = pq.read_metadata(tmp_path / "searches.parquet")
    assert max(stored.row_group(n).total_byte_size for n in range(stored.num_row_groups)) < 40e6
