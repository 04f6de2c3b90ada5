"""`auto` and the peers on splits that nird's defaults were not developed on, and with random standards."""

import nird
from benchmarks import data, peers
from benchmarks.printing import number, table
from benchmarks.protocol import TASKS, Scores
from benchmarks.verdicts import Verdicts

SEEDS = range(7001, 7006)
COUNT = 10


def run() -> None:
    errors, verdicts = Scores(), Verdicts()
    for task in TASKS:
        stored = data.kennard_stone_split(task.folder)
        for case in task.cases(data.seeded_splits([*stored.calibration, *stored.test], SEEDS)):
            limit = case.rmsep(case.recalibrated())
            choices = {
                "Kennard-Stone": nird.choose_standards(case.model, COUNT),
                "random": case.split.calibration[:COUNT],
            }
            for choice, standards in choices.items():
                column, auto = f"{task.name}, {choice}", case.fit(standards)
                for name, error in peers.errors(case, standards, peers.GRID):
                    errors.add(name, column, error)
                errors.add("auto", column, case.rmsep(case.predicted(auto)))
                errors.add("refused", column, auto.forced)
                errors.add("limit", column, limit)
                verdicts.add(column, case, case.results(auto))
    rows = []
    for column in errors.cells["auto"]:
        best = errors.best(list(peers.GRID), column)
        figures = [number(errors.mean(row, column)) for row in ("auto", best, "chemotools SST", "limit")]
        rows.append([column, *figures, best, errors.wins("auto", best, column), errors.count("refused", column)])
    header = [
        "`auto`",
        "Best peer",
        "chemotools SST",
        "Recalibration",
        "Best setting",
        "`auto` wins",
        "Refused",
    ]
    table(f"RMSEP, {COUNT} standards", ["Task, standards", *header], rows)
    verdicts.print("Verdicts of `auto`")
