"""The comparison in the TCADS paper (Li et al. 2024), beside the figures that its text states."""

from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.printing import table
from benchmarks.protocol import CORN, TABLETS, Case, Scores
from nird.chemometrics.validation import arms, prcorrected

METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "none": ("none", {}),
    "DS, textbook": ("ds", {"textbook": True}),
    "DS": ("ds", {}),
    "PDS": ("pds", {}),
    "SBC": ("sbc", {"slope": True}),
    "TCADS": ("tcads", {}),
    "auto": ("auto", {}),
}
# For corn, RMSEP and R² are means over the properties and slaves, and the spectral figures are by slave.
PAPER = {
    "corn": {
        "master": {"RMSEP": "0.0946", "R²": "0.9383"},  # the means of its four figures
        "none": {"ARMS mp5": "0.2135", "ARMS mp6": "0.2399"},
        "TCADS": {
            "RMSEP": "0.1525",
            "R²": "0.8506",
            "ARMS mp5": "0.0331",
            "ARMS mp6": "0.0481",
            "Prcorrected mp5": "0.9760",
            "Prcorrected mp6": "0.9598",
        },
    },
    "tablets": {
        "master": {"RMSEP": "1.9384", "R²": "0.9825"},
        "none": {"RMSEP": "8.2303", "R²": "0.6845", "ARMS": "0.1789"},
        "DS, textbook": {"ARMS": "0.2767", "Prcorrected": "-1.3922"},
        "PDS": {"ARMS": "0.0998", "Prcorrected": "0.6888"},
        "TCADS": {"RMSEP": "1.8714", "R²": "0.9837", "ARMS": "0.0240", "Prcorrected": "0.9820"},
    },
}


def run() -> None:
    for task in (CORN, TABLETS):
        scores = Scores()
        for case in task.cases([data.kennard_stone_split(task.folder)]):
            _score(case, scores)
        columns = list(scores.cells["none"])
        rows = [[row, *(_cell(task.name, scores, row, each) for each in columns)] for row in scores.cells]
        table(f"{task.name}, with the paper's figures in brackets", ["Method", *columns], rows)


def _score(case: Case, scores: Scores) -> None:
    master, slave = (case.on_model_axis(each, case.split.test) for each in (case.task.master, case.slave))
    suffix = f" {case.slave}" if len(case.task.slaves) > 1 else ""
    errors = {"master": case.rmsep(case.model.predict(master))}
    transfers = {row: case.fit(case.split.calibration, *how) for row, how in METHODS.items()}
    errors |= {row: case.rmsep(case.predicted(transfer)) for row, transfer in transfers.items()}
    for row, error in errors.items():
        scores.add(row, "RMSEP", error)
        scores.add(row, "R²", 1 - error**2 / np.var(case.truth, axis=0))
    for row, transfer in transfers.items():
        after = arms(master, transfer.apply(case.model, slave).spectra)
        scores.add(row, f"ARMS{suffix}", after)
        scores.add(row, f"Prcorrected{suffix}", prcorrected(arms(master, slave), after))


def _cell(task: str, scores: Scores, row: str, column: str) -> str:
    if column not in scores.cells[row]:
        return ""
    printed = PAPER[task].get(row, {}).get(column)
    return f"{scores.mean(row, column):.4f}" + (f" ({printed})" if printed else "")
