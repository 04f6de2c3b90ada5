import io
import shutil

import numpy as np
import pytest

import nird
from nird.data.simulation import simulate
from tests.support import rows, run, shared, write_spectra

LAB = simulate(samples=40)
MODEL = nird.calibrate(LAB.master, LAB.references)
X, Y = LAB.master.x, LAB.master.y


def export(path, y, x=X, header="Wavelength (nm),Absorbance", digits="%.8f"):
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, np.column_stack([x, y]), digits, ",", header=header, comments="")
    return path


def protein(path, **settings):
    return nird.predict(MODEL, nird.read_spectra(path, **settings), transfer=None)[1]


@pytest.mark.parametrize(
    ("header", "x", "y", "settings"),
    [
        ("Wavelength (nm),Absorbance", X[::-1], Y[3, ::-1], {}),
        ("Wavenumber (cm-1),Absorbance", 1e7 / X, Y[3], {}),
        ("Wavelength (nm),%R", X, 100 * 10 ** -Y[3], {}),
        ("x,y", 1e7 / X, 10 ** -Y[3], {"x_unit": "cm-1", "y_kind": "transmittance"}),
    ],
)
def test_stated_units_give_the_same_number(tmp_path, header, x, y, settings):
    result = protein(export(tmp_path / "a.csv", y, x, header), **settings)
    assert result.value == pytest.approx(MODEL.predict(Y[3:4])[0, 1], abs=1e-4)


def test_units_that_nothing_states_are_never_guessed(tmp_path):
    assert protein(export(tmp_path / "a.csv", 10 ** -Y[3], header="x,y")).status == "invalid"
    with pytest.raises(nird.DataError, match="does not cover"):
        protein(export(tmp_path / "a.csv", Y[3], 1e7 / X, "x,y"))


def test_a_pattern_picks_the_sample_id(tmp_path):
    path = export(tmp_path / "line2_007_scan.csv", Y[0])
    assert nird.read_spectra(path, id_pattern=r"_(\d+)_").ids == ("007",)
    with pytest.raises(nird.DataError, match="finds no sample ID"):
        nird.read_spectra(path, id_pattern=r"LOT(\d+)")
    assert "not a regular expression" in run("inspect", path, "--id-pattern", "(", status=2).stderr


def test_a_time_zone_places_a_time_and_keeps_its_identity(tmp_path):
    path = export(tmp_path / "a.csv", Y[0], header="Date: 2026-07-01 12:00:00\nWavelength (nm),Absorbance")
    placed = protein(path, timezone="Europe/Paris")
    assert placed.measured_at == "2026-07-01T12:00:00.000+02:00"
    assert placed.result_id == protein(path).result_id
    assert 'did you mean "Europe/Paris"' in run("inspect", path, "--timezone", "Europe/Pari", status=2).stderr


@pytest.fixture
def several_exports(tmp_path):
    """Two scans in several files each, and two files that only share a stem."""
    for name, y in (("one", Y[0]), ("two", Y[1])):
        export(tmp_path / f"in/{name}.csv", y)
        export(tmp_path / f"in/{name}.txt", y, digits="%.5f")
        export(tmp_path / f"in/{name}_r.csv", 10**-y, header="Wavelength (nm),Reflectance")
        (tmp_path / f"in/{name}.dat").write_bytes(bytes(range(256)))
    export(tmp_path / "in/lot.csv", Y[2])
    export(tmp_path / "in/lot_a.csv", Y[3])
    return tmp_path / "in"


def test_one_scan_in_several_files_of_a_folder_is_one_spectrum(several_exports):
    assert nird.read_spectra(several_exports).ids == ("lot", "lot_a", "one", "two")


def test_the_daemon_gives_one_scan_one_result_even_after_a_move(several_exports, tmp_path):
    nird.save(MODEL, tmp_path / "model")
    config = tmp_path / "nird.yaml"
    config.write_text(
        "state_dir: state\ninstruments:\n"
        "  a: {watch: in, model: model, transfer: none, settle_seconds: 0, ignore: ['*.DAT']}\n"
    )
    assert "rejected" not in run("run", "--config", config, "--once").stderr
    shutil.copytree(several_exports, tmp_path / "copy")
    (tmp_path / "copy").rename(several_exports / "archive")
    run("run", "--config", config, "--once")
    results = rows(run("results", "--config", config).stdout)[::2]
    assert sorted(row["sample_id"][:3] for row in results) == ["lot", "lot", "one", "two"]
    assert all(row["value"] for row in results)


def test_a_real_binary_file_and_its_text_export_are_one_scan(tmp_path):
    for name in ("pe_sp/426475_1.sp", "pe_csv/426475_1.csv", "pe_sp/426475_2.sp", "pe_csv/426475_2.csv"):
        shutil.copy(shared(f"formats/{name}"), tmp_path)
    assert len(nird.read_spectra(tmp_path)) == 2


def test_convert_prints_a_wide_csv(tmp_path):
    export(tmp_path / "in/007.csv", 10 ** -Y[0], 1e7 / X, "cm-1,Reflectance", "%.17g")
    done = run("convert", tmp_path / "in", "--to-unit", "nm", "--to-kind", "absorbance")
    table = np.loadtxt(io.StringIO(done.stdout), delimiter=",", dtype=str)
    assert table[:, 0].tolist() == ["sample_id", "007"]
    np.testing.assert_allclose(table[:, 1:].astype(float), [X, Y[0]])
    assert "--x-unit nm --y-kind absorbance" in done.stderr
    bare = write_spectra(tmp_path / "bare.csv", LAB.master)
    assert "do not state" in run("convert", bare, "--to-kind", "absorbance", status=1).stderr


def test_inspect_draws_the_spectra(tmp_path):
    run("inspect", export(tmp_path / "$a$.csv", Y[0]), "--plot", tmp_path / "a.svg")
    assert all(text in (tmp_path / "a.svg").read_text() for text in ("$a$", "Wavelength (nm)", "Absorbance"))
