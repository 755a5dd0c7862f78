import pytest


@pytest.mark.parametrize(
    ("name", "runs"),
    [("cover", 1), ("excess-risk", 1), ("cantor", 100), ("hard-class", 100), ("confidence", 500), ("regret", 2)],
)
def test_the_measured_figures_agree_with_the_predicted_and_are_drawn(name, runs, cli, tmp_path):
    assert cli.json("reproduce", name, "--runs", runs, "--out", tmp_path / "plot.png")["agrees"]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_an_unknown_name_gets_the_near_one(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert 'Did you mean "cover"' in cli.error("reproduce", "cuver")
