"""The threads that serve one configuration, and moving them over to the next."""

import os
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from threading import Thread

from nird.config.loader import refusal
from nird.daemon.delivery import Delivery
from nird.daemon.intake import Intake
from nird.daemon.tasks import Task
from nird.daemon.workers.pool import Pool
from nird.errors import DataError
from nird.lab.dry_run import correction_outlook
from nird.lab.loader import Lab, Problems, prepare
from nird.lab.planner import make_plan
from nird.lab.plans import Plan
from nird.monitoring.archive import Archive
from nird.store import Store
from nird.store.decisions import stored_corrections
from nird.store.files import forget_signatures
from nird.store.outputs import activate_outputs

VALIDATE_SECONDS = 70
SWITCH_SECONDS = 5
POLL_SECONDS = 0.01
# An intake is built around these; any other setting is changed under it, so that it misses no event.
FOLDER_KEYS = ("watch", "settle_seconds", "max_file_mb")


class Threads:
    """An intake for each instrument, a delivery for each output, and the pool of workers.

    Other threads read `intakes` and `deliveries`, so these are replaced and never changed.
    """

    def __init__(self, lab: Lab, store: Store, once: bool) -> None:
        self.lab = lab
        self._store = store
        self._once = once
        self.pool = Pool(lab.config.state_dir, lab.registry.plugin_dirs)
        self.deliveries = {name: Delivery(name, output, store) for name, output in lab.outputs.items()}
        self.intakes = {name: self._new_intake(name) for name in lab.config.instruments}
        self._retired: list[Task] = []  # of earlier configurations, and perhaps still running
        self._old_pools: list[Pool] = []
        activate_outputs(store, list(lab.outputs))

    @property
    def tasks(self) -> list[Task]:
        """The intakes and deliveries of the present configuration."""
        return [*self.intakes.values(), *self.deliveries.values()]

    @property
    def any_alive(self) -> bool:
        """Whether any task still runs, counting those of earlier configurations."""
        return any(task.is_alive() for task in (*self.tasks, *self._retired))

    def maintain_pools(self) -> None:
        """Look after the workers, and close an old pool once every intake has left it."""
        for pool in (self.pool, *self._old_pools):
            pool.grow_if_stalled()
        if self._old_pools and not any(intake.switching and intake.is_alive() for intake in self.intakes.values()):
            self._old_pools.pop(0).close()

    def retry(self, files: Mapping[str, Sequence[str]]) -> None:
        """Have these files read again. They are given by instrument."""
        for name, paths in files.items():
            forget_signatures(self._store, name, list(map(os.fsencode, paths)))
            intake = self.intakes.get(name)
            if paths and intake:
                intake.rescan()

    def validate(self) -> tuple[Lab, dict[str, Plan]]:
        """The configuration as it is now, loaded in a thread that can be left behind on a hung share."""
        future: Future[tuple[Lab, dict[str, Plan]]] = Future()

        def load() -> None:
            try:
                future.set_result(self._load())
            except Exception as error:
                future.set_exception(error)

        Thread(target=load, name="reload", daemon=True).start()
        try:
            return future.result(VALIDATE_SECONDS)
        except TimeoutError:
            raise DataError(f"loading took over {VALIDATE_SECONDS} s; is a model on a hung share?") from None

    def switch(self, lab: Lab, plans: Mapping[str, Plan]) -> list[str]:
        """Move over to a validated configuration. Return a line for each change."""
        activate_outputs(self._store, list(lab.outputs))
        old_lab = self.lab
        old_tasks = self.tasks
        old_pool = self.pool
        self.lab = lab

        changes = []
        plugins_changed = lab.plugins != old_lab.plugins
        if plugins_changed:
            self.pool = Pool(lab.config.state_dir, lab.registry.plugin_dirs)
            changes.append("plugins: changed")
        changes += self._switch_outputs(old_lab)
        outlook = self._correction_outlook(plans)
        changes += self._switch_instruments(old_lab, plans) + outlook
        if plugins_changed:
            self._old_pools.append(old_pool)  # only now, or it could be closed before the intakes are told to leave

        leaving = [task for task in old_tasks if task not in self.tasks]
        self._retired = [task for task in (*self._retired, *leaving) if task.is_alive()]
        for task in leaving:
            task.stop()
        self._wait_for_switch(leaving)
        return changes

    def _correction_outlook(self, plans: Mapping[str, Plan]) -> list[str]:
        """What is about to happen to the corrections of each instrument whose plan changes."""
        archive = Archive(self._store, self.lab.registry)
        lines: list[str] = []
        for name, plan in plans.items():
            is_unchanged = name in self.intakes and self.intakes[name].plan == plan
            if not is_unchanged and stored_corrections(self._store, name):
                routes = [(route, archive.pipeline(route.model, route.transfer)) for route in plan.every_route]
                lines += correction_outlook(archive, name, plan.folder, routes)
        return lines

    def _wait_for_switch(self, leaving: Sequence[Task]) -> None:
        deadline = time.monotonic() + SWITCH_SECONDS
        while time.monotonic() < deadline:
            started_up = all(intake.started_up for intake in self.intakes.values())
            if started_up and not any(task.is_alive() for task in leaving):
                return
            time.sleep(POLL_SECONDS)

    def _load(self) -> tuple[Lab, dict[str, Plan]]:
        old_lab = self.lab
        lab = prepare(old_lab.path, old_lab.extra_plugin_dirs)
        if lab.config.state_dir != old_lab.config.state_dir:
            raise refusal(lab.path, [f"state_dir: changing it from {old_lab.config.state_dir} needs a restart"])
        problems = Problems()
        for origin, error in lab.registry.broken.items():
            if origin not in old_lab.registry.broken:
                problems.append(f"plugin_dirs: {origin} does not load: {error}")
        plans = {}
        for name in lab.config.instruments:
            # One that is already stopped must not keep the others from being changed, so its problems are dropped.
            was_refused = name in self.intakes and self.intakes[name].refused
            collector = Problems() if was_refused else problems
            with collector.at(f"instruments.{name}"):
                plans[name] = make_plan(lab, name, self._store)
        if problems:
            raise refusal(lab.path, problems)
        return lab, plans

    def _switch_instruments(self, old_lab: Lab, plans: Mapping[str, Plan]) -> list[str]:
        """Keep each running intake whose folder is watched as before, and start the others anew."""
        intakes = {}
        changes = []
        for name, settings in self.lab.config.instruments.items():
            intake = self.intakes.get(name)
            old_settings = old_lab.config.instruments.get(name)
            plan = plans.get(name)
            if intake and intake.plan and plan and _watch_alike(settings, old_settings):
                if plan != intake.plan or settings != old_settings:
                    changes.append(f"instrument {name}: changed")
                if plan != intake.plan or self.lab.plugins != old_lab.plugins:
                    intake.switch(self.lab, plan, self.pool)
            else:
                if not plan:
                    changes.append(f"instrument {name}: still stopped")
                elif old_settings:
                    changes.append(f"instrument {name}: changed")
                else:
                    changes.append(f"instrument {name}: added")
                intake = self._new_intake(name)
                intake.plan = plan
                intake.start()
            intakes[name] = intake
        changes += [f"instrument {name}: removed" for name in self.intakes if name not in intakes]
        self.intakes = intakes
        return changes

    def _switch_outputs(self, old_lab: Lab) -> list[str]:
        """Keep each delivery whose code and options are as before, and start the others anew."""
        deliveries = {}
        changes = []
        others = [task for task in (*self.tasks, *self._retired) if isinstance(task, Delivery)]
        for name, output in self.lab.outputs.items():
            delivery = self.deliveries.get(name)
            new_code = self.lab.plugins != old_lab.plugins and type(output) is not type(old_lab.outputs.get(name))
            if not delivery or new_code or self.lab.output_options[name] != old_lab.output_options[name]:
                changes.append(f"output {name}: {'changed' if delivery else 'added'}")
                delivery = Delivery(name, output, self._store, others)
                delivery.start()
            deliveries[name] = delivery
        changes += [f"output {name}: removed" for name in self.deliveries if name not in deliveries]
        self.deliveries = deliveries
        self._wake_outputs()
        return changes

    def _new_intake(self, name: str) -> Intake:
        return Intake(name, lab=self.lab, store=self._store, pool=self.pool, stored=self._wake_outputs, once=self._once)

    def _wake_outputs(self) -> None:
        for delivery in self.deliveries.values():
            delivery.wake()


def _watch_alike(settings: object, old_settings: object) -> bool:
    return all(getattr(settings, key) == getattr(old_settings, key) for key in FOLDER_KEYS)
