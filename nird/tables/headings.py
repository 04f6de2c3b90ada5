"""What headings say: the role of a column, a position on the axis, a unit, a signal kind."""

import re
import unicodedata
from functools import lru_cache

from nird.data.units import XUnit, YKind
from nird.errors import DataError
from nird.tables.numbers import is_number

_SAMPLE = "(?:samples?|probe|proben|echantillon|muestra|amostra|campione|specimen|样品|样本|образец)"
_LABEL = "(?:id|no|nr|num|number|nummer|numero|code|name|nom|label|identifier|ref|编号|名称)"
# The surest first.
_IDS = (
    re.compile(f"{_SAMPLE}id|id{_SAMPLE}"),
    re.compile(f"{_SAMPLE}{_LABEL}|{_LABEL}(?:de|d|of)?{_SAMPLE}"),
    re.compile(_SAMPLE),
    re.compile(f"ids?|identifier|barcode|(?:lab|lims){_LABEL}|编号"),
    re.compile("name|nom|filename|spectrumname"),
)
_ROLES = {
    "time": r"date|time|datetime|dateandtime|timestamp|datum|zeit|uhrzeit|heure|horodatage|fecha|hora"
    r"|measuredat|measured|(?:scan|measurement|acquisition|analysis|sample)(?:date|time|datetime)|时间|日期",
    "serial": r"(?:instrument|device|spectrometer)?(?:serial(?:no|nr|number)?|sn)"
    r"|seriennummer|numerodeserie(?:instrument)?",
    "product": r"(?:product|produkt|produit|producto)(?:name)?",
    "count": r"(?:(?:nr|no|number)of|n|num)(?:data)?points|points",
    "note": r"operator|user|analyst|comments?|notes?|remarks?|instrument|spectrometer|device|status|unit|set",
    "row": r"no|nr|number|index|row|unnamed0",
}
_UNITS: dict[XUnit, str] = {
    "cm-1": r"cm\W{0,3}1|1/cm|wave ?numbers?|wellenzahl|nombre d.onde|波数",
    "nm": r"nm|nanomet(?:er|re)s?",
    "um": r"[uμ]m|microns?|micromet(?:er|re)s?",
    "m/z": r"m/z|mz",
}
_AXIS = r"wave ?lengths?|wave|wl|wavel|lambda|λ|wellenlange|longueur d.onde|longitud de onda|波长|x[ _]?axis|^x"
_KINDS: dict[YKind, str] = {
    "absorbance": r"log(?:10)? ?\(? ?1/[rt]\)?|absorban[cz]\w*|absorption|extinktion|abs|吸光度",
    "kubelka_munk": r"kubelka\W?munk|k-m",
    "reflectance": r"reflectance|reflectancia|reflexion|reflection|reflect|refl|反射率",
    "transmittance": r"transmittance|transmission|transmitancia|透过率",
    "raw": r"counts|raw|dark|reference signal|sample signal|single beam",
}
_LETTERS: dict[str, YKind] = {"a": "absorbance", "r": "reflectance", "t": "transmittance"}
_PERCENT: dict[YKind, YKind] = {"reflectance": "percent_reflectance", "transmittance": "percent_transmittance"}
_FILLER = r"y|y[ _]?axis|or|values?|data|signal|intensity|spectrum|percent|units?|unitless|a\.?u\.?"
_POSITION = re.compile(
    r"(x|wl|w|nm|wn|band|spectrum|spc|nir|abs|a|r)?[ _.]?(\d[\d.,\u00a0\u202f' ]*?(?:e[-+]?\d+)?)"
    r"[ _]?[(\[]?(nm|[uµμ]m|cm-1|cm\^-1|cm⁻¹|1/cm)?[)\]]?",
    re.IGNORECASE,
)


def _word(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?<![a-z])(?:{pattern})(?![a-z])")


def _folded(text: str) -> str:
    """Lower case, without accents."""
    letters = unicodedata.normalize("NFKD", text[:200]).lower()
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@lru_cache(maxsize=4096)
def role(heading: str) -> tuple[str, int]:
    """What a column holds ("id", a key of _ROLES, or ""), and the doubt of it."""
    without_brackets = re.sub(r"\(.*\)|\[.*\]", "", _folded(heading))
    key = re.sub(r"[\W_]", "", without_brackets)
    for doubt, pattern in enumerate(_IDS):
        if pattern.fullmatch(key):
            return "id", doubt
    for name, expression in _ROLES.items():
        if re.fullmatch(expression, key):
            return name, 0
    return "", 0


@lru_cache(maxsize=4096)
def stated_unit(heading: str) -> XUnit:
    """The axis unit that a heading names.

    Parameters
    ----------
    heading : str
        Such as "Wavelength (nm)" or "Wellenzahl", in any case.

    Returns
    -------
    XUnit
        "nm", "cm-1", "um" or "m/z"; "other" for a Raman shift; else "unknown", as for a bare "Wavelength".
    """
    text = _folded(heading)
    if "raman" in text:
        return "other"
    return next((unit for unit, pattern in _UNITS.items() if _word(pattern).search(text)), "unknown")


@lru_cache(maxsize=4096)
def names_axis(heading: str) -> bool:
    """Whether the heading is that of an axis, by a unit or by a word such as wavelength."""
    return stated_unit(heading) != "unknown" or bool(_word(_AXIS).search(_folded(heading)))


@lru_cache(maxsize=4096)
def stated_kind(heading: str, *, alone: bool = False) -> YKind:
    """The signal kind that a heading names.

    Parameters
    ----------
    heading : str
        Such as "Absorbance", "log(1/R)" or "%T", in any case.
    alone : bool
        Whether this is the only signal. Only then does a bare A, R or T count: among several it may name a sample.

    Returns
    -------
    YKind
        Such as "absorbance" or "percent_transmittance"; "unknown" if it names none.
    """
    text = _folded(heading)
    percent = "%" in text or "percent" in text
    kind = next((kind for kind, pattern in _KINDS.items() if _word(pattern).search(text)), None)
    if kind is None and (alone or percent):
        kind = _LETTERS.get(text.strip("% ()[]"))
    if kind is None:
        return "unknown"
    return _PERCENT.get(kind, kind) if percent else kind


@lru_cache(maxsize=4096)
def names_sample(heading: str, *, alone: bool = False) -> bool:
    """Whether the heading of a signal says more than what kind of signal it is."""
    signal_words = _word("|".join([*_KINDS.values(), _FILLER]))
    rest = signal_words.sub("", _folded(heading)).strip("%()[]_:#. ")
    return bool(rest) and not (rest in _LETTERS and stated_kind(heading, alone=alone) != "unknown")


def position(heading: str) -> tuple[str, str, str] | None:
    """The prefix, number and unit of a heading such as 1100, X1100 or 1100 nm."""
    if is_number(heading):
        return "", heading, ""
    match = _POSITION.fullmatch(heading) if len(heading) < 60 else None
    if not match or not is_number(match[2]):
        return None
    prefix, number, unit = match.groups(default="")
    return prefix, number, unit


def agreed_unit(*units: XUnit) -> XUnit:
    """The one unit among those stated."""
    stated = sorted({unit for unit in units if unit != "unknown"})
    if len(stated) > 1:
        raise DataError(f"the file states both {stated[0]} and {stated[1]} for its axis")
    return stated[0] if stated else "unknown"
