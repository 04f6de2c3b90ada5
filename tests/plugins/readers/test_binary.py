"""What is particular to each binary format, on files that are built here or changed from real ones."""

import struct
from datetime import UTC, datetime

import numpy as np
import pytest

import nird
from tests.support import shared

Y = np.array([[0.5, -0.25, 0.125, 0.75], [0.25, 0.375, -0.5, 0.625]])
X = [1000, 1002, 1004, 1006]


@pytest.fixture
def read(tmp_path):
    def read(data, function=nird.read_spectra, **settings):
        (tmp_path / "scan").write_bytes(data)
        return function(tmp_path / "scan", **settings)

    return read


def real(name):
    return bytearray(shared(f"formats/{name}").read_bytes())


def spc(order="<", kind="i4", axes=None, y_code=2, y=Y):
    flags = 0x04  # several subfiles
    if kind == "i2":
        flags |= 0x01
    if axes:
        flags |= 0xC0
    version = 0x4B if order == "<" else 0x4C
    data = struct.pack(f"{order}BBxbIddIBB", flags, version, 0, 0 if axes else 4, 1000, 1006, len(y), 3, y_code)
    data = data.ljust(512, b"\0")
    for row, values in enumerate(y):
        exponent = -128 if kind == "f4" else row + 1
        data += struct.pack(f"{order}xb14xI12x", exponent, 4)
        if axes:
            data += np.array(axes[row], f"{order}f4").tobytes()
        scale = 1 if kind == "f4" else 2.0 ** (8 * int(kind[1]) - exponent)
        data += (values * scale).astype(order + kind).tobytes()
    return data


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", ["i2", "i4", "f4"])
@pytest.mark.parametrize("axes", [None, [X, X]])
def test_spc_layouts(read, order, kind, axes):
    spectra = read(spc(order, kind, axes))
    assert (spectra.x.tolist(), spectra.y.tolist(), spectra.x_unit) == (X, Y.tolist(), "nm")


def test_spc_subfiles_on_different_axes_are_read_one_at_a_time(read):
    data = spc(axes=[X, [1, 2, 3, 4]])
    with pytest.raises(nird.DataError, match="different axes"):
        read(data)
    assert read(data, block="2").y.tolist() == [Y[1].tolist()]


def test_spc_count_below_the_content_is_refused(read):
    data = bytearray(spc())
    data[4] = 3
    with pytest.raises(nird.DataError, match="does not fit"):
        read(data)


def test_spc_transmittance_scale_is_never_guessed(read):
    low = spc(kind="f4", y_code=128, y=abs(Y))
    high = spc(kind="f4", y_code=128, y=abs(Y) * 100)
    with pytest.raises(nird.DataError, match="on what scale"):
        read(low)
    for kind in ("transmittance", "percent_transmittance"):
        assert read(low, y_kind=kind).y_kind == kind
    with pytest.raises(nird.DataError, match="states percent_transmittance"):
        read(high, y_kind="transmittance")


def foss(second_start=1100, deleted=1):
    data = bytearray(896)
    struct.pack_into("<5H", data, 0, 2, 3 - deleted, deleted, 4, 2)
    struct.pack_into("<9s3H36xH2f20x2f", data, 151, b"1234", 2, 2, 2, 1, 400, second_start, 2, 4)
    struct.pack_into("16s16s", data, 384, b"Protein", b"Oil")
    for row, name in enumerate([b"A", b"gone", b"B"]):
        data += struct.pack("<13sHBHH236x", name, row + 1, row == 1, 0x3C7A, 7)
        data += struct.pack("<4f112x2f120x", *Y[row // 2], 12.3, row)
    return data + b"".join(struct.pack("<13sHB", b"x", row + 1, row == 1) for row in range(3))


def test_foss_segments_deleted_records_and_constituents(read):
    spectra = read(foss())
    references = read(foss(), nird.read_references)
    assert (spectra.x.tolist(), spectra.y.tolist()) == ([400, 402, 1100, 1104], Y.tolist())
    assert spectra.ids == references.ids == ("A", "B")
    assert (spectra.scans[0].serial, spectra.scans[0].product) == ("1234", "7")
    np.testing.assert_equal(dict(references.values), {"Protein": [12.3, 12.3], "Oil": [np.nan, 2]})


@pytest.mark.parametrize(("change", "cause"), [({"second_start": 401}, "overlap"), ({"deleted": 0}, "but it holds 2")])
def test_foss_contradictions(read, change, cause):
    with pytest.raises(nird.DataError, match=cause):
        read(foss(**change))


def omnic_group(y_codes):
    keys = b""
    body = b""
    for row, code in enumerate(y_codes):
        header = struct.pack("<4xIIIff", 4, 1, code, 1006, 1000)
        title = struct.pack("<256sI", b"S%d" % row, 86400 * (row + 1))
        for kind, part in ((2, header), (107, title), (3, Y[row].astype("<f4").tobytes())):
            keys += struct.pack("<BxII6x", kind, 400 + len(body), len(part))
            body += part
    return struct.pack("<294sH8x", b"Spectral Data File", 6) + keys + body


def test_omnic_group(read):
    spectra = read(omnic_group([17, 17]))
    assert (spectra.ids, spectra.y.tolist()) == (("S0", "S1"), Y[:, ::-1].tolist())
    assert spectra.scans[1].measured_at == datetime(1900, 1, 2, tzinfo=UTC)
    with pytest.raises(nird.DataError, match="differ in axis or signal kind"):
        read(omnic_group([17, 16]))
    assert read(omnic_group([17, 16]), block="2").y_kind == "percent_transmittance"


@pytest.mark.parametrize("block", ["a", "a_2", "sm", "rf"])
def test_opus_blocks_agree_with_brukeropus(block):
    from brukeropus import read_opus

    path = shared("formats/opus/BF_lo_01_soil_cal.1")
    theirs = getattr(read_opus(str(path)), block)
    ours = nird.read_spectra(path, block=block)
    np.testing.assert_allclose([ours.x, ours.y[0]], [theirs.x[::-1], theirs.y[::-1]])
    assert ours.y_kind == ("absorbance" if block[0] == "a" else "raw")


def test_opus_parameter_of_negative_length_is_refused(read):
    data = real("opus/BF_lo_01_soil_cal.1")
    struct.pack_into("<h", data, data.index(b"SNM\0") + 6, -4)
    with pytest.raises(nird.DataError, match="impossible length"):
        read(data)


def test_opus_default_name_is_no_id(read):
    data = real("opus/BF_lo_01_soil_cal.1").replace(b"BF_lo_01_soil_cal\0", b"Sample".ljust(18, b"\0"))
    assert read(data).ids == ("scan",)


def test_asd_blocks(read):
    data = real("asd/v6sample00000.asd")
    target, reference, ratio = (read(data, block=name).y for name in ("target", "reference", "reflectance"))
    assert not np.array_equal(target, reference)
    np.testing.assert_equal(ratio, target / reference)
    with pytest.raises(nird.DataError, match="choose from target, reference, reflectance"):
        read(data, block="dark")


def test_asd_counts_are_never_called_reflectance(read):
    data = real("asd/v7sample00003.asd")
    struct.pack_into("<h", data, 484 + 8 * 2151, 0)
    with pytest.raises(nird.DataError, match="no white reference"):
        read(data)


def test_micronir_name_of_more_than_127_bytes(read):
    data = real("micronir_sam/COT26A001_1_12052026T094104.sam")
    assert read(data.replace(b"\x09COT26A001", b"\x82\x01" + "é".encode() * 65)).ids == ("é" * 65,)
