import tomllib

from tests.support import ROOT


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {
        ".".join(("fecscope", *path.parent.relative_to(ROOT).parts))
        for top in ("core", "samples", "tui")
        for path in (ROOT / top).rglob("*.py")
    }
    assert set(listed) == folders
