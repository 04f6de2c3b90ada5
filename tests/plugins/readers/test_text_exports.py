"""What is particular to each vendor's text export."""

import re

import numpy as np
import pytest

from nird import DataError, ReadSettings, Registry, Source, read_references
from nird.files.content import read_source
from tests.support import shared

REGISTRY = Registry()
SED = "sed/1566060_09506_working.sed"
SIG = "sig/BNL13001_000.sig"
OCEAN = "ocean_txt/OO_comma.txt"
AVANTES = "avantes_txt/avasoft8.txt"
NANO = "nirscan_csv/ZincO1_229159_20180506_182858.csv"
INNO = "nirscan_csv/demo1.csv"
NEO = "neospectra/Measurement_Perc_4.Spectrum"
SCIO = "scio_csv/SCIO_scans_from_tech_support.csv"
PROXIMATE = "proximate_tsv/DEMO_Data_Soybean_Meal_Upview.tsv"
MICRONIR = "micronir_csv/microNIR.csv"


def text_of(file):
    return shared(f"formats/{file}").read_text(encoding="utf-8-sig")


def read(content, name="scan.txt", **settings):
    data = content.encode() if isinstance(content, str) else content
    return read_source(Source(name, data, ReadSettings(**settings)), REGISTRY)


@pytest.mark.parametrize("file", [SED, SIG, OCEAN, AVANTES, NANO, INNO, NEO, PROXIMATE, MICRONIR])
@pytest.mark.parametrize(
    "saved",
    [lambda text: text.encode("utf-16"), lambda text: text.replace("\n", "\r"), lambda text: "Line 2\n\n" + text],
    ids=["utf-16", "cr", "title"],
)
def test_saved_again(file, saved):
    clean = read(text_of(file))
    again = read(saved(text_of(file)))
    assert (again.format, again.y_kind, again.scans[0][:3]) == (file.split("/")[0], clean.y_kind, clean.scans[0][:3])
    np.testing.assert_equal((again.x, again.y), (clean.x, clean.y))


@pytest.mark.parametrize("file", [SED, SIG, AVANTES, NANO, NEO, PROXIMATE, "scio_csv/scan.csv"])
def test_a_cut_in_the_last_number(file):
    with pytest.raises(DataError, match="cut short"):
        read(text_of(file).rstrip()[:-2])


@pytest.mark.parametrize("file", [SED, OCEAN, NANO, INNO, SCIO])
def test_a_cut_at_a_line_end_where_the_count_is_stated(file):
    with pytest.raises(DataError, match="its header says"):
        read("".join(text_of(file).splitlines(keepends=True)[:-3]))


@pytest.mark.parametrize(
    ("file", "block", "first"),
    [
        (SED, "norm. dn (target)", 0.5442653),
        ("sig/ACPL_D2_P1_B_1_001.sig", "target", 81.06),
        (AVANTES, "dark", -10.335),
        (NANO, "Sample Signal", 11328),
    ],
)
def test_a_block_picks_a_detector_reading(file, block, first):
    spectra = read(text_of(file), block=block)
    assert (spectra.y[0, 0], spectra.y_kind) == (first, "raw")
    with pytest.raises(DataError, match="choose from"):
        read(text_of(file), block="zzz")


def test_sig_keeps_every_row_of_overlapping_detectors():
    rows = np.loadtxt(text_of(SIG).partition("data=")[2].splitlines())
    spectra = read(text_of(SIG))
    assert sorted(zip(spectra.x.round(1), spectra.y[0], strict=True)) == sorted(map(tuple, rows[:, [0, 3]]))


@pytest.mark.parametrize(
    ("suffix", "heading", "kind"),
    [
        ("_a", "Absorbance (AU)", "absorbance"),
        ("_r", "Reflectance (AU)", "reflectance"),
        ("_i", "Sample Signal", "raw"),
    ],
)
def test_the_files_of_one_nirscan_scan_share_their_id(suffix, heading, kind):
    header, _, rows = text_of(INNO).partition("Wavelength (nm),Abs")
    pairs = "".join(",".join(line.split(",")[:2]) + "\n" for line in rows.splitlines()[1:])
    whole = read(text_of(INNO), "lot_a.csv")
    part = read(f"{header}Wavelength (nm),{heading}\n{pairs}", f"lot_a{suffix}.csv")
    assert (whole.ids, part.ids, part.y_kind) == (("lot_a",), ("lot_a",), kind)


def test_nirscan_sections_and_times_without_zeros():
    in_sections = text_of(INNO).replace("Resolution:,228,", "Resolution:,200,28", 1)
    assert read(in_sections).scans[0].metadata["Digital Resolution"] == "228"
    with pytest.raises(DataError, match='"Digital Resolution" is 229, but it holds 228'):
        read(in_sections.replace("Resolution:,200,28", "Resolution:,200,29"))
    assert str(read(text_of(NANO).replace("18:28:58", "8:5:3")).scans[0].measured_at) == "2018-05-06 08:05:03"


def test_an_empty_last_column():
    np.testing.assert_equal(read(text_of(NANO).replace("\n", ",\n")).y, read(text_of(NANO)).y)


def test_micronir_with_decimal_points_does_not_guess_the_day():
    spectra = read(text_of(MICRONIR).replace(",", ".").replace(";", ","))
    assert (spectra.format, spectra.scans[0][:2]) == ("micronir_csv", (None, "N1-00281"))


@pytest.mark.parametrize(
    "saved", [str.upper, lambda text: text.replace(";", " ; "), lambda text: text.replace("\n", ";x\n")]
)
def test_micronir_edited(saved):
    scan = read(saved(text_of(MICRONIR))).scans[0]
    assert (str(scan.measured_at), scan.serial) == ("2026-05-12 09:41:00", "N1-00281")


def test_neospectra_labels():
    assert read(text_of(NEO), y_kind="percent_transmittance").y_kind == "percent_transmittance"
    with pytest.raises(DataError, match="no spectrum"):
        read(text_of(NEO).replace("Wavelength (nm)", "Optical Path Difference (um)"))


def test_ocean_jaz_columns():
    rows = "W\tD\tR\tS\tP\n900.5\t1\t9\t5\t50.0\n901.5\t1\t9\t3\t25.0\n"
    text = f"Date: Mon Aug 29 16:13:29 GMT+02:00 2011\n>>>>>Begin Processed Spectral Data<<<<<\n{rows}"
    assert (read(text).y.tolist(), read(text, block="sample").y.tolist()) == ([[50, 25]], [[5, 3]])
    assert read(text).scans[0].measured_at.isoformat() == "2011-08-29T16:13:29+02:00"


def test_proximate_with_two_detectors():
    header = "ROW\tSNR\tID\t#X1\t#X2\t#X3\t#1\t#2\t#3\t#4\n"
    row = "1\tAB12\t007\t0, 4\t3, 5\t2;400, 0;10;900\t.1\t.2\t.3\t.4\n"
    spectra = read(header + row)
    assert (spectra.x.tolist(), spectra.ids, spectra.scans[0].serial) == ([400, 406, 950, 960], ("007",), "AB12")
    with pytest.raises(DataError, match="line 3 has other wavelengths"):
        read(header + row + row.replace("900", "901"))


@pytest.mark.parametrize(
    ("file", "first"),
    [(PROXIMATE, {"Moisture": 9.52, "Protein": 45.33, "Ash": 6.12, "Fat": 1.71}), (SCIO, {"Protein": 23, "Fat": 27})],
)
def test_reference_values_beside_the_spectra(file, first):
    references = read_references(shared(f"formats/{file}"))
    assert {name: column[0] for name, column in references.values.items()} == first
    assert references.ids == read(text_of(file)).ids


@pytest.mark.parametrize(
    ("file", "right", "wrong", "cause"),
    [
        (NANO, "\n908.203423", "\n998.203423", "step back from 998.203 to 912.1 nm"),
        (NANO, "\n900.397851", "\n100.397851", "100.398 nm lies outside the 900 to 1700 nm"),
        (NANO, "\n1700.662047", "\n1700662047", "outside the 900 to 1700 nm"),
        (NANO, "\n908.203423", "\n909.203423", "909.203 nm does not fit"),
        (NANO, "\n908.203423", "\n", "missing or infinite position"),
        (INNO, "\n1609.412", "\n1619.412", "step back from 1619.41 to 1613.1 nm"),
        (INNO, "\n1609.412", "\n1609.712", "1609.71 nm does not fit"),
        (INNO, "\n2400.132", "\n2900.132", "outside the 1600 to 2400 nm"),
    ],
)
def test_a_corrupted_nirscan_wavelength(file, right, wrong, cause):
    with pytest.raises(DataError, match=cause):
        read(text_of(file).replace(right, wrong))


@pytest.mark.parametrize(
    ("file", "one_section", "two_sections"),
    [
        (INNO, "Start Wavelength (nm):,1600,,", "Start Wavelength (nm):,2000,1600,"),
        (NANO, "Start wavelength in nm:,900,,", "Start wavelength (nm):,1300,,\nStart wavelength (nm):,900,,"),
    ],
)
def test_nirscan_wavelengths_may_step_back_between_sections(file, one_section, two_sections):
    lines = text_of(file).splitlines(keepends=True)
    swapped = "".join(lines[:-228] + lines[-100:] + lines[-228:-100])
    with pytest.raises(DataError, match="step back"):
        read(swapped)
    np.testing.assert_equal(read(swapped.replace(one_section, two_sections, 1)).y, read(text_of(file)).y)


@pytest.mark.parametrize("decimals", range(5))
@pytest.mark.parametrize("file", [NANO, INNO])
def test_nirscan_wavelengths_may_be_rounded(file, decimals):
    rounded = re.sub(r"(?m)^[\d.]+", lambda number: f"{float(number[0]):.{decimals}f}", text_of(file))
    np.testing.assert_equal(read(rounded).y, read(text_of(file)).y)


@pytest.mark.parametrize("coefficient", ["0", "nan", "1e308", "-1e-300", "?", "-0.5"])
def test_nirscan_is_read_without_usable_coefficients(coefficient):
    np.testing.assert_equal(read(text_of(NANO).replace("-0.922138", coefficient)).x, read(text_of(NANO)).x)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("file", "signature"),
    [
        (SED, "Comment:"),
        ("sed/1566060_15025_not_working.sed", "Comment:"),
        ("sed/1566060_15025_not_working.sed", "Detectors:"),
        ("sed/data_psr_added_lines.sed", "Detectors:"),
        (SIG, "Vista"),
        ("sig/BNL13001_000_moc.sig", "/***"),
    ],
)
def test_an_export_with_a_damaged_signature_is_no_plain_table(file, signature, encoding):
    format_name = file.partition("/")[0]
    damaged = text_of(file).replace(signature, "?" + signature[1:], 1).encode(encoding)
    with pytest.raises(DataError, match=rf"\.{format_name} file with a damaged header; set format to {format_name}"):
        read(damaged)
    np.testing.assert_equal(read(damaged, format=format_name).y, read(text_of(file)).y)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("file", "signature"),
    [("nirscan_csv/demo0.csv", "***Scan Config"), ("nirscan_csv/ZincO1_229159_20180506_182858.csv", "Host Date")],
)
def test_a_nirscan_file_with_a_damaged_signature_is_no_plain_table(file, signature, encoding):
    damaged = text_of(file).replace(signature, "?" + signature[1:], 1).encode(encoding)
    with pytest.raises(DataError, match="NIRscan file with a damaged header; set format to nirscan_csv"):
        read(damaged)
    np.testing.assert_equal(read(damaged, format="nirscan_csv").y, read(text_of(file)).y)


def test_a_table_with_only_the_headings_of_nirscan_is_read():
    assert read("Wavelength (nm),Absorbance (AU)\n1100,0.5\n1102,0.25\n").y.tolist() == [[0.5, 0.25]]


@pytest.mark.parametrize("top", ["Data:\nWvl\tAbsorbance", "data=\nWavelength\tAbsorbance"])
def test_a_table_that_only_resembles_an_export_is_read(top):
    assert read(f"{top}\n1100\t0.5\n1102\t0.25\n").y.tolist() == [[0.5, 0.25]]


def test_the_table_reader_takes_an_export_when_asked_to():
    assert read(text_of("sig/BNL13001_000_moc.sig"), format="table").y.shape == (3, 982)
