import stat

import pandas as pd

import logs


def everything_in(home):
    found = ""
    for path in filter(lambda path: path.is_file(), home.rglob("*")):
        parquet = path.suffix == ".parquet"
        found += (
            pd.read_parquet(path, partitioning=None).to_csv() if parquet else path.read_text(errors="ignore")
        )
    return found


def test_forget_erases_a_user_from_every_file_and_keeps_them_out(each_ledger, cli, home):
    theirs = logs.search("private-search", "private words", clicks="a", user="private-person")
    theirs += logs.signal("private-search", "purchase", "a", user="", on=3)
    theirs += [["x", "no time", "private-person", "click", "a", ""], ["private-person"] * 9]
    theirs += logs.signal("private-search", "hover", "a", user="guest")
    theirs += [["y", "private-person", "query", "private"]]
    cli("ingest", logs.write(logs.healthy(0) + theirs))
    cli("judge")
    assert "private-person" in everything_in(home)
    assert cli("forget", "private-person", "--json").json == {"erased": 6}
    assert "private" not in everything_in(home)

    cli("ingest", logs.write(theirs + logs.search("new")))
    cli("ingest", logs.write(theirs[3:4]))
    account = cli("signals", "--json").json
    assert (account["used"], account["set_aside"]) == (152, {"bad_timestamp": 2, "malformed": 2})
    assert "private" not in everything_in(home)


def test_forgetting_a_days_only_user_removes_the_day(cli):
    cli("ingest", logs.write(logs.search("1", user="u")))
    cli("signals")
    cli("forget", "u")
    assert cli("signals", "--json").json == {"read": 0, "used": 0, "set_aside": {}, "days": []}


def test_signals_are_kept_until_a_retention_is_set(cli, configure):
    log = logs.write([row for on in range(6) for row in logs.healthy(on)])
    cli("ingest", log)
    assert cli("upkeep", "--json").json["signals"] == 0
    configure(
        "[signals]\nretention_days = 4\n[judgments]\nwindow_days = 4\n[experiment]\nmin_days = "
        "2\nmax_days = 4"
    )
    cli("ingest", logs.write([*logs.search("old"), ["x", "", "u", "query", "undated", ""]]))
    cli("judge", "--out", "before.csv")
    assert cli("upkeep", "--json").json["signals"] == 303
    cli("ingest", log)
    assert [day["day"] for day in cli("signals", "--json").json["days"]] == [
        str(logs.day(on)) for on in range(2, 6)
    ]
    cli("judge", "--out", "after.csv")
    assert logs.read("before.csv") == logs.read("after.csv")


def test_only_unreferenced_files_are_removed(cli, home):
    cli("ingest", logs.write([row for on in range(3) for row in logs.traffic(on, home / "release.json")]))
    cli("run", "--today", logs.day(3))
    status = cli("run", "--today", logs.day(3), "--json").json
    release = (home / "release.json").read_bytes()
    cli("ingest", logs.write(logs.search("late")))
    strays = [home / "store/batches/killed/part=x/data.parquet", home / "store/scratch/spill/block"]
    for path in (*strays, home / "notes.txt"):
        logs.write([], path)
    assert cli("upkeep", "--json").json["files"] == 2 + 3
    assert not any(path.parent.exists() for path in strays)
    assert (home / "notes.txt").exists()
    (home / "release.json").unlink()
    assert cli("run", "--today", logs.day(3), "--json").json == status
    assert (home / "release.json").read_bytes() == release


def test_the_home_is_private_to_its_owner(cli, home):
    home.mkdir(mode=0o777)
    cli("status")
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
