import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import fields, is_dataclass
from itertools import chain, takewhile

import click
import pytest

import nird
from nird.cli import app
from nird.config import schema
from nird.data.findings import CAUSES
from nird.plugin_api.hooks import Hooks
from tests.support import ROOT, blocks, follow, rows, shared

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```.*?^```$", re.M | re.S)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_the_tutorial(tmp_path):
    shutil.copy(shared("data/corn/corn.mat"), tmp_path)
    follow("tutorial.md", tmp_path)
    stored, predicted = (rows((tmp_path / name).read_text()) for name in ("results.csv", "predicted.csv"))
    estimates = [float(row["estimate"]) for row in stored]
    assert estimates == pytest.approx([float(row["estimate"]) for row in predicted])
    references = nird.read_references(f"{tmp_path}/corn.mat:propvals").values
    truth = [references[row["property"]][int(row["sample_id"]) - 1] for row in stored]
    assert len(truth) == 80
    assert sum(abs(one - other) for one, other in zip(estimates, truth, strict=True)) / 80 < 0.25


def test_the_python_examples(tmp_path):
    for name in ("m5.csv", "mp5.csv", "reference.csv"):
        shutil.copy(shared(f"data/corn/{name}"), tmp_path)
    script = "\n".join(blocks("python.md", "python"))
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    statuses = re.findall(r"^corn\d+ moisture \S+ (\w+)$", done.stdout, re.M)
    assert statuses.count("ok") > 0.8 * len(statuses) > 10


@pytest.mark.parametrize("name", nird.__all__)
def test_every_public_name_is_documented(name):
    assert re.search(rf"`(nird\.|@)?{name}\b", "".join(page.read_text() for page in (ROOT / "docs").glob("*.md")))


def test_every_result_column_is_documented():
    page = (ROOT / "docs/results.md").read_text()
    assert [column for column in nird.COLUMNS if f"`{column}`" not in page] == []


def test_every_code_is_documented_with_its_advice():
    page = (ROOT / "docs/results.md").read_text().partition("## Codes")[2].partition("\n## ")[0]
    documented = re.findall(r"^\| `(\w+)` \|.*\| (.*) \|$", page, re.M)
    assert documented == [(cause.code, cause.advice) for cause in CAUSES.values()]


def test_the_architecture_names_what_exists():
    page = (ROOT / "docs/architecture.md").read_text()
    paths = re.findall(r"`([\w/]+(?:\.py|/))`", page)
    assert len(paths) > 30
    assert [path for path in paths if not ((ROOT / path).exists() or (ROOT / "nird" / path).exists())] == []


def test_every_configuration_key_is_documented():
    sections = [each for each in vars(schema).values() if is_dataclass(each) and each.__module__ == schema.__name__]
    keys = [field.name for section in sections for field in fields(section)]
    assert {"watch", "every_hours"} < set(keys)
    page = (ROOT / "docs/configuration.md").read_text()
    assert [key for key in keys if f"`{key}`" not in page] == []


def test_every_hook_is_documented():
    hooks = [name for name in vars(Hooks) if name.startswith("nird_")]
    assert re.findall(r"^\| `(nird_\w+)`", (ROOT / "docs/plugins.md").read_text(), re.M) == hooks


def commands(command=app, path="nird"):
    """Each command that does something, by its full name."""
    if not isinstance(command, click.Group) or command.invoke_without_command:
        yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def test_every_command_and_option_is_documented():
    """An option counts only on a page that names its command, unless many commands share it."""
    pages = [page.read_text() for page in PAGES]
    options = {
        path: [max(each.opts, key=len) for each in command.params if isinstance(each, click.Option)]
        for path, command in commands()
    }
    uses = Counter(chain(*options.values()))
    missing = []
    for path, own in options.items():
        naming = [page for page in pages if re.search(rf"{path}\b", page)]
        missing += [] if naming else [path]
        for option in own:
            if not re.search(rf"{option}(?![\w-])", "".join(pages if uses[option] > 4 else naming)):
                missing.append(f"{path} {option}")
    assert missing == []


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@each_page
def test_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []


def shown_commands(page):
    """The words of each `nird ...` on a page, and whether it stands in a block, where it must be complete."""
    in_blocks = "".join(FENCE.findall(page.read_text())).replace("\\\n", " ")
    lines = [(line, True) for line in re.findall(r"^(?:\$ |ExecStart=\S*/)?nird (.*)", in_blocks, re.M)]
    lines += [(line, False) for line in re.findall(r"`nird\s([^`]*)`", prose(page))]
    for line, complete in lines:
        words = shlex.split(re.sub(r"[\[\]]|\.\.\.", "", line), comments=True)
        yield list(takewhile(lambda word: word[0] not in "|>&;", words)), complete


def parse(command, words, complete):
    """Raise click's error for words that the command does not take. Values are placeholders, so none is converted."""
    context = click.Context(command)
    given, rest, _ = command.make_parser(context).parse_args(words)
    if isinstance(command, click.Group) and rest:
        return parse(command.resolve_command(context, rest)[1], rest[1:], complete)
    if rest:
        context.fail(f"unexpected {rest}")
    for each in command.params:
        if complete and each.required and not isinstance(given.get(each.name), str | list | tuple):
            context.fail(f"missing {each.name}")
    return None


@each_page
def test_shown_commands_parse(page):
    for words, complete in shown_commands(page):
        # A sentence may name an option without its value.
        problems = [problem(words, complete), *([] if complete else [problem([*words, "VALUE"], complete)])]
        assert not all(problems), f"nird {shlex.join(words)}: {problems[0]}"


def problem(words, complete):
    try:
        return parse(app, list(words), complete)
    except click.UsageError as error:
        return error.format_message()


@pytest.mark.parametrize("line", ["rnu", "run", "run -c x --onse", "run -c x y", "run -c", "event lost -c x"])
def test_a_wrong_command_would_be_noticed(line, tmp_path):
    (page := tmp_path / "page.md").write_text(f"```sh\nnird {line}\n```\n")
    with pytest.raises(AssertionError, match=line):
        test_shown_commands_parse(page)
