"""The way of a spectrum: read, route, align, check, transfer, predict, admit, finish, insert."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from nird.files.paths import escaped_name
from nird.lab.admission import admit
from nird.lab.finish import finish
from nird.lab.outcomes import Outcome, Snapshot
from nird.lab.plans import Plan
from nird.lab.predictions import AlignedFile, align_file, predict_aligned, read_file, rejection
from nird.lab.present_state import PresentState, load_watches
from nird.lab.replicate_sets import average_completed_sets
from nird.lab.routes import choose_routes
from nird.lab.workbench import Workbench
from nird.monitoring.archive import Archive
from nird.store import Ledger
from nird.store.result_rows import Entry
from nird.store.results import insert_results
from nird.trust.alarms import judge_waiting_values

Job = Callable[[Plan, Sequence[Snapshot], Workbench], list[Outcome]]
Submit = Callable[[Job, Plan, Sequence[Snapshot]], Future[list[Outcome]]]  # has a worker process do a job
Handled = list[tuple[Snapshot, Outcome]]


class Processing(NamedTuple):
    """Files on their way. Once the `job` is done, `complete` stores them; after an error it may be called again."""

    job: Future[list[Outcome]]
    complete: Callable[[], tuple[Handled, list[Entry]]]


def process_files(
    plan: Plan, files: Sequence[tuple[Snapshot, Outcome | None]], submit: Submit, store: Ledger, archive: Archive
) -> Processing:
    """The whole way from an instrument's files to its stored results. One that has an outcome already is not read."""
    # Plugins run in a worker process, which can be killed.
    job = submit(predict_files, plan, [file for file, refusal in files if not refusal])

    def complete() -> tuple[Handled, list[Entry]]:
        outcomes = iter(job.result())
        handled = [(file, refusal or next(outcomes)) for file, refusal in files]
        load_watches(handled, archive)
        # One transaction, so that each spectrum gets its results exactly once.
        with store.transaction():
            state = PresentState(store, plan, archive)
            drafts = admit(store, plan.instrument, handled)
            entries = finish(drafts, state)
            insert_results(store, entries)
            entries += average_completed_sets(store, plan, drafts)
            judge_waiting_values(store, plan.instrument, entries)
        return handled, entries

    return Processing(job, complete)


def predict_files(plan: Plan, files: Sequence[Snapshot], workbench: Workbench) -> list[Outcome]:
    """The steps that need no state. It gives an outcome for each file."""
    aligned = []
    for file in files:
        path = escaped_name(file.path)
        routes = [route for route in plan.routes if route.takes_path(path)]
        if plan.ignores(path):
            aligned.append(AlignedFile(Outcome("ignored", "it matches a pattern in ignore")))
        elif not routes:
            aligned.append(AlignedFile(Outcome("unmatched", "it matches no product")))
        else:
            try:
                spectra = read_file(plan, file, workbench)
                choices = choose_routes(plan, routes, spectra, workbench)
                aligned.append(align_file(plan, path, spectra, choices, workbench))
            except Exception as error:
                aligned.append(rejection(plan, path, error))
    return predict_aligned(plan, aligned, workbench)
