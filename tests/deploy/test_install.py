import pytest

from clickloop import settings
from clickloop.deploy.install import install
from clickloop.deploy.loading import read_sites
from clickloop.errors import BadInput, Refused


def texts(folder):
    return {path: path.read_text() for path in folder.rglob("*") if path.suffix in (".py", ".json", ".toml")}


def test_a_new_loop_gets_a_private_home_with_its_name_in_the_settings(tmp_path):
    site = install(tmp_path, name="shop")
    assert site.home == tmp_path / "loops/shop"
    assert site.home.stat().st_mode & 0o777 == 0o700
    chosen = settings.load(site.home)
    assert chosen.name == "shop"
    assert [path.is_relative_to(site.home / "incoming") for path in chosen.signals.files] == [True]


def test_repeating_it_keeps_the_home_the_schedule_and_edited_settings(tmp_path):
    first = install(tmp_path / "airflow", home=tmp_path / "home", schedule="0 6 * * *")
    (first.home / "clickloop.toml").write_text("[judgments]\nwindow_days = 7\n")
    before = texts(tmp_path)
    assert install(tmp_path / "airflow") == first
    assert texts(tmp_path) == before


def test_an_existing_home_gives_its_own_name(tmp_path):
    (tmp_path / "clickloop.toml").write_text('name = "docs"\n')
    assert install(tmp_path / "airflow", home=tmp_path).name == "docs"


def test_a_moved_home_is_followed(tmp_path):
    install(tmp_path).home.rename(tmp_path / "moved")
    install(tmp_path, home=tmp_path / "moved")
    assert [site.home for site in read_sites(tmp_path / "plugins/clickloop_loops.json")] == [
        tmp_path / "moved"
    ]


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"name": "My Shop"}, BadInput, "cannot name a loop"),
        ({"schedule": "nightly"}, BadInput, "not a cron expression"),
        ({"home": "other"}, Refused, "already has a loop named clickloop"),
        ({"home": "loops/clickloop", "name": "docs"}, Refused, "name the loop clickloop, not docs"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_nothing(tmp_path, given, error, message):
    install(tmp_path)
    before = texts(tmp_path)
    with pytest.raises(error, match=message):
        install(
            tmp_path, **{key: tmp_path / value if key == "home" else value for key, value in given.items()}
        )
    assert texts(tmp_path) == before


def test_a_file_in_place_of_the_folder_gets_a_message(tmp_path):
    (tmp_path / "airflow").touch()
    with pytest.raises(BadInput, match="cannot be set up"):
        install(tmp_path / "airflow")
