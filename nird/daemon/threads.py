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
from nird.lab.loader import Lab, Problems, prepare
from nird.lab.planner import make_plan
from nird.lab.plans import Plan
from nird.store import Store

VALIDATE_SECONDS = 70
SWITCH_SECONDS = 5
# An intake is built around these; any other setting is changed under it, so that it misses no event.
FOLDER_KEYS = ("watch", "settle_seconds", "max_file_mb")


class Crew:
    """Other threads read `intakes` and `deliveries`, so these are replaced and never changed."""

    def __init__(self, lab: Lab, store: Store, once: bool) -> None:
        self.lab, self._store, self._once = lab, store, once
        self.pool = Pool(lab.config.state_dir, lab.registry.plugin_dirs)
        self.deliveries = {name: Delivery(name, output, store) for name, output in lab.outputs.items()}
        self.intakes = {name: self._intake(name) for name in lab.config.instruments}
        self._retired: list[Task] = []
        self._old_pools: list[Pool] = []
        store.activate_outputs(list(lab.outputs))

    @property
    def tasks(self) -> list[Task]:
        return [*self.intakes.values(), *self.deliveries.values()]

    @property
    def at_work(self) -> bool:
        return any(task.is_alive() for task in (*self.tasks, *self._retired))

    def tend(self) -> None:
        for pool in (self.pool, *self._old_pools):
            pool.tend()
        if self._old_pools and not any(intake.switching and intake.is_alive() for intake in self.intakes.values()):
            self._old_pools.pop(0).close()

    def retry(self, files: Mapping[str, Sequence[str]]) -> None:
        for name, paths in files.items():
            self._store.retry(name, list(map(os.fsencode, paths)))
            if paths and (intake := self.intakes.get(name)):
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
        self._store.activate_outputs(list(lab.outputs))
        old, self.lab, before = self.lab, lab, self.tasks
        old_pool, new_plugins = self.pool, lab.plugins != old.plugins
        if new_plugins:
            self.pool = Pool(lab.config.state_dir, lab.registry.plugin_dirs)
        changes = ["plugins: changed"] if new_plugins else []
        changes += self._switch_outputs(old) + self._switch_instruments(old, plans)
        if new_plugins:
            self._old_pools.append(old_pool)
        leaving = [task for task in before if task not in self.tasks]
        self._retired = [task for task in (*self._retired, *leaving) if task.is_alive()]
        for task in leaving:
            task.stop()
        deadline = time.monotonic() + SWITCH_SECONDS
        while time.monotonic() < deadline and not (
            all(intake.under_way for intake in self.intakes.values()) and not any(task.is_alive() for task in leaving)
        ):
            time.sleep(0.01)
        return changes

    def _load(self) -> tuple[Lab, dict[str, Plan]]:
        old, problems, plans = self.lab, Problems(), {}
        lab = prepare(old.path, old.extra_plugin_dirs)
        if lab.config.state_dir != old.config.state_dir:
            raise refusal(lab.path, [f"state_dir: changing it from {old.config.state_dir} needs a restart"])
        for origin, error in lab.registry.broken.items():
            if origin not in old.registry.broken:
                problems.append(f"plugin_dirs: {origin} does not load: {error}")
        for name in lab.config.instruments:
            # One that is already stopped must not keep the others from being changed.
            was_refused = name in self.intakes and self.intakes[name].refused
            with (Problems() if was_refused else problems).at(f"instruments.{name}"):
                plans[name] = make_plan(lab, name, self._store)
        if problems:
            raise refusal(lab.path, problems)
        return lab, plans

    def _switch_instruments(self, old: Lab, plans: Mapping[str, Plan]) -> list[str]:
        intakes, changes = {}, []
        for name, new in self.lab.config.instruments.items():
            intake, was, plan = self.intakes.get(name), old.config.instruments.get(name), plans.get(name)
            if intake and intake.plan and plan and all(getattr(new, key) == getattr(was, key) for key in FOLDER_KEYS):
                if plan != intake.plan or new != was:
                    changes.append(f"instrument {name}: changed")
                if plan != intake.plan or self.lab.plugins != old.plugins:
                    intake.switch(self.lab, plan, self.pool)
            else:
                changes.append(f"instrument {name}: {'still stopped' if not plan else 'changed' if was else 'added'}")
                intake = self._intake(name)
                intake.plan = plan
                intake.start()
            intakes[name] = intake
        changes += [f"instrument {name}: removed" for name in self.intakes if name not in intakes]
        self.intakes = intakes
        return changes

    def _switch_outputs(self, old: Lab) -> list[str]:
        deliveries, changes = {}, []
        others = [each for each in (*self.tasks, *self._retired) if isinstance(each, Delivery)]
        for name, output in self.lab.outputs.items():
            delivery = self.deliveries.get(name)
            new_code = self.lab.plugins != old.plugins and type(output) is not type(old.outputs.get(name))
            if not delivery or new_code or self.lab.output_options[name] != old.output_options[name]:
                changes.append(f"output {name}: {'changed' if delivery else 'added'}")
                delivery = Delivery(name, output, self._store, others)
                delivery.start()
            deliveries[name] = delivery
        changes += [f"output {name}: removed" for name in self.deliveries if name not in deliveries]
        self.deliveries = deliveries
        self._wake_outputs()
        return changes

    def _intake(self, name: str) -> Intake:
        return Intake(name, self.lab, self._store, self.pool, self._wake_outputs, self._once)

    def _wake_outputs(self) -> None:
        for delivery in self.deliveries.values():
            delivery.wake()
