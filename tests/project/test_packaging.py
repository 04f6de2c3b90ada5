"""What an installation holds and asks for. An editable one, with every extra, hides faults in both."""

import ast
import re
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions

from tests.service.guest import copy_project
from tests.support import ROOT

SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT = SETTINGS["project"]
OUTPUT_EXTRAS = ("postgresql", "webhook", "mqtt")


def names(requirements):
    return {re.match(r"[\w-]+", each)[0].lower().replace("_", "-") for each in requirements}


def imported(paths):
    """The distributions that these files import, at any depth."""
    modules = set()
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_text()))):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.add(node.module)
    foreign = {module.partition(".")[0] for module in modules} - {*sys.stdlib_module_names, "nird"}
    providers = packages_distributions()
    return names(providers[module][0] for module in foreign)


def test_the_dependencies_are_what_the_code_imports():
    optional = {extra: set(ROOT.glob(f"plugins/outputs/{extra}*.py")) for extra in OUTPUT_EXTRAS}
    core = {*ROOT.glob("nird/**/*.py"), *ROOT.glob("plugins/**/*.py")}.difference(*optional.values())
    required = names(PROJECT["dependencies"])
    # pydantic pins its core, and zoneinfo imports tzdata.
    assert imported(core) - {"pydantic-core"} == required - {"tzdata"}
    for extra, paths in optional.items():
        assert imported(paths) - required == names(PROJECT["optional-dependencies"][extra])


def test_a_wheel_built_from_the_sdist_holds_every_file_and_only_under_nird(tmp_path):
    def build(kind, folder):
        script = f"import sys, setuptools.build_meta as backend; backend.build_{kind}(sys.argv[1])"
        subprocess.run([sys.executable, "-c", script, tmp_path / kind], cwd=folder, check=True)
        [built] = (tmp_path / kind).iterdir()
        return built

    project = copy_project(tmp_path / "project")
    expected = {
        f"{package.replace('.', '/')}/{path.relative_to(project / folder)}"
        for package, folder in SETTINGS["tool"]["setuptools"]["package-dir"].items()
        for path in (project / folder).rglob("*")
        if path.is_file()
    }
    with tarfile.open(sdist := build("sdist", project)) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12's Python has none
        archive.extractall(tmp_path)
    with zipfile.ZipFile(build("wheel", tmp_path / sdist.name.removesuffix(".tar.gz"))) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert held == expected
    assert {name.partition("/")[0] for name in held} == {"nird"}
