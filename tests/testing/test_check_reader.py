"""The reader guide's example, and the checks that `nird plugins check` makes of a reader."""

import struct

import pytest

from nird.testing import check_file
from tests.support import ROOT, blocks, follow, run

EXAMPLE = (ROOT / "docs/examples/acme.py").read_text()
SAMPLE = struct.pack("<4sIff100f", b"ACME", 100, 1100, 1298, *range(1, 101))


def test_the_guide(tmp_path):
    assert blocks("reader-guide.md", "python") == [EXAMPLE]
    (tmp_path / "my-plugins").mkdir()
    (tmp_path / "my-plugins/acme.py").write_text(EXAMPLE)
    printed = follow("reader-guide.md", tmp_path).stdout
    assert printed.count("ok      acme: ") == 6
    assert "1298" in printed


@pytest.mark.parametrize(
    ("right", "wrong", "check"),
    [
        ('source.data.startswith(b"ACME")', 'source.name.endswith(".acme")', "reads the samples"),
        ('source.data.startswith(b"ACME")', "source.data[0] == 65", "foreign files"),
        ('source.data.startswith(b"ACME")', 'b"ACME".startswith(source.data[:4])', "foreign files"),
        ("y, x_unit", "y, [str(np.random.random())], x_unit", "determinism"),
        ("len(source.data) != HEADER.size + 4 * points", "False", "cut copies"),
        (".astype(np.float64)", ".astype(np.float64) + 1", "zero-filled copies"),
    ],
)
def test_a_faulty_reader_fails_exactly_its_check(tmp_path, right, wrong, check):
    (tmp_path / "acme.py").write_text(EXAMPLE.replace(right, wrong))
    (tmp_path / "a.acme").write_bytes(SAMPLE)
    assert check_file(tmp_path / "acme.py", samples=[tmp_path / "a.acme"]).failed == [check]


def test_every_file_after_the_option_is_a_sample(tmp_path):
    (tmp_path / "good").write_bytes(SAMPLE)
    (tmp_path / "bad").write_bytes(SAMPLE[:50])
    done = run("plugins", "check", ROOT / "docs/examples/acme.py", "--sample", "good", "bad", cwd=tmp_path, status=1)
    assert "bad: its length does not fit" in done.stdout
