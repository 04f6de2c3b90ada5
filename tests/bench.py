"""A lab folder with a real daemon in it, for tests."""

import json
import os
import time

import yaml

from nird.store import StoreReader
from nird.store.files import files_without_results
from nird.store.result_search import ResultFilter, result_pages
from tests.forking import Forked
from tests.support import rows, run


def until(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.025)
    return value


class Bench:
    def __init__(self, folder, simulated, model):
        self.folder, self.spectra, self.model = folder, simulated.master, model
        self.config, self.inbox, self.csv = folder / "nird.yaml", folder / "a", folder / "out/results.csv"
        self.process = None
        self.configure(a={})

    def configure(self, outputs=({"type": "csv", "path": "out/results.csv"},), **instruments):
        for name, keys in instruments.items():
            (self.folder / name).mkdir(exist_ok=True)
            single = {} if "products" in keys else {"model": str(self.model), "transfer": "none"}
            instruments[name] = {"watch": name, "settle_seconds": 0, **single, **keys}
        content = {"state_dir": "state", "instruments": instruments, "outputs": list(outputs)}
        self.config.write_text(yaml.safe_dump(content))

    def table(self, *numbers, name=None):
        """A wide CSV of these scans, whose IDs are s0, s1 and so on."""
        lines = [["sample_id", *self.spectra.x.tolist()]]
        lines += [[name or f"s{number}", *self.spectra.y[number].round(7).tolist()] for number in numbers]
        return "".join(",".join(map(str, line)) + "\n" for line in lines).encode()

    def drop(self, name, data, instrument="a"):
        path = self.folder / instrument / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".tmp").write_bytes(data)
        path.with_suffix(".tmp").rename(path)

    def start(self, **environment):
        (log := self.folder / "log").write_text("")
        self.process = Forked(["run", "--config", self.config], stderr=log, env=os.environ | environment)
        until(lambda: self.events("ready") or self.process.poll() is not None)
        assert self.process.poll() is None, (self.folder / "log").read_text()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(30) == 0
        assert not [event for event in self.events() if "exception" in event]

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def run(self, command, *arguments, status=0):
        return run(command, "--config", self.config, *arguments, status=status)

    def events(self, name=None):
        lines = (self.folder / "log").read_text().split("\n")[:-1]
        return [event for line in lines if line[:1] == "{" and name in (None, (event := json.loads(line))["event"])]

    def results(self, **filters):
        with StoreReader(self.folder / "state") as store:
            return [result for page in result_pages(store, ResultFilter(**filters)) for result in page]

    def samples(self, **filters):
        return [result.sample_id for result in self.results(**filters)]

    def wait_for(self, sample_id, **filters):
        return until(lambda: self.results(sample=sample_id, **filters))[0]

    def reasons(self, instrument="a"):
        with StoreReader(self.folder / "state") as store:
            return {os.fsdecode(file.path): file.reason for file in files_without_results(store, instrument)}

    def delivered(self):
        return rows(self.csv.read_text("utf-8")) if self.csv.is_file() else []
