"""Every method's error with 5, 10 and 20 standards, and the verdicts of `auto`, on the stored splits."""

from benchmarks import data, peers
from benchmarks.printing import number, table
from benchmarks.protocol import TASKS, Case, Scores
from benchmarks.verdicts import Verdicts

COUNTS = (5, 10, 20)
VERDICTS_WITH = 10
NONE, AUTO, LIMIT = "No transfer", "auto", "Full recalibration"


def run() -> None:
    errors, refusals = ({count: Scores() for count in COUNTS} for _ in range(2))
    verdicts = Verdicts()
    for task in TASKS:
        for case in task.cases(data.random_splits(task.folder)):
            limit = case.rmsep(case.recalibrated())
            for count in COUNTS:
                errors[count].add(LIMIT, task.name, limit)
                _score(case, count, errors[count], refusals[count], verdicts)
    for count in COUNTS:
        _print(count, errors[count], refusals[count])
    verdicts.print(f"Verdicts of `auto`, {VERDICTS_WITH} standards")


def _score(case: Case, count: int, errors: Scores, refusals: Scores, verdicts: Verdicts) -> None:
    column, standards = case.task.name, case.split.standards[:count]
    errors.add(NONE, column, case.rmsep(case.untransferred(case.slave)))
    for name, error in peers.errors(case, standards, peers.DEFAULTS | peers.GRID):
        errors.add(name, column, error)
    auto = case.fit(standards)
    # `auto` has already searched each method's options, as naming the method would.
    transfers = {
        each.method: case.fit(standards, each.method, each.options)
        for each in sorted(auto.trials, key=lambda each: each.method)
        if each.method != "none"
    }
    for name, transfer in {**transfers, AUTO: auto}.items():
        errors.add(name, column, case.rmsep(case.predicted(transfer)))
        refusals.add(name, column, transfer.forced)
    if count == VERDICTS_WITH:
        verdicts.add(column, case, case.results(auto))


def _print(count: int, errors: Scores, refusals: Scores) -> None:
    columns = [task.name for task in TASKS]
    best = {column: errors.best([*peers.DEFAULTS, *peers.GRID], column) for column in columns}

    def plain(row: str) -> list[str]:
        return [row, *(number(errors.mean(row, column)) for column in columns)]

    def ours(row: str, column: str) -> str:
        refused = f" (refused {refusals.count(row, column)})" if refusals.mean(row, column) else ""
        return number(errors.mean(row, column)) + refused

    rows = [
        *map(plain, [NONE, *sorted(peers.DEFAULTS)]),
        ["**Best peer in hindsight**", *(number(errors.mean(best[each], each)) for each in columns)],
        ["Its setting", *best.values()],
        *([f"nird `{row}`", *(ours(row, column) for column in columns)] for row in refusals.cells),
        ["Cases where `auto` beats that peer", *(errors.wins(AUTO, best[each], each) for each in columns)],
        plain(LIMIT),
    ]
    table(f"{count} standards", ["RMSEP", *columns], rows)
