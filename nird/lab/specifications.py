"""From a model's number to the reported one: the accepted correction, the decimals and the specification."""

from nird.data.results import Result
from nird.lab.plans import Rules
from nird.store import StoreReader


class Corrections:
    """Those that hold for an instrument at this moment."""

    def __init__(self, store: StoreReader, instrument: str) -> None:
        sql = """SELECT product, property, model, transfer, id, slope, bias FROM corrections
            WHERE instrument = ? ORDER BY id"""
        rows = store.query(sql, instrument)
        self._latest = {row[:4]: row[4:] for row in rows}
        self._by_number = {(*row[:4], str(row[4])): row[4:] for row in rows}

    def __bool__(self) -> bool:
        return bool(self._latest)

    def applied(self, result: Result, kept: str | None = None) -> Result:
        """With the latest correction, or with the one numbered `kept`, if it is for the same model and transfer."""
        key = (result.product, result.property, result.model, result.transfer)
        found = self._latest.get(key) if kept is None else self._by_number.get((*key, kept))
        if not found or not isinstance(result.estimate, float):
            return result
        number, slope, bias = found
        value, estimate, lower, upper = (
            None if each is None else slope * each + bias
            for each in (result.value, result.estimate, result.lower, result.upper)
        )
        if slope < 0:
            lower, upper = upper, lower
        return result._replace(value=value, estimate=estimate, lower=lower, upper=upper, correction=str(number))


def reported(result: Result, rules: Rules | None) -> Result:
    """Rounded, and then judged, so that the verdict agrees with the number that people see."""
    if rules is None:
        return result
    result = result._replace(spec_lower=rules.lower, spec_upper=rules.upper)
    if not isinstance(value := result.value, float):
        return result
    if rules.decimals is not None:
        value = round(value, rules.decimals) + 0.0  # never -0.0
    if rules.lower is None and rules.upper is None:
        return result._replace(value=value)
    inside = (rules.lower is None or value >= rules.lower) and (rules.upper is None or value <= rules.upper)
    return result._replace(value=value, in_spec="yes" if inside else "no")
