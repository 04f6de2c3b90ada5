"""The SQLite store: what was read, what was applied to it, and every result."""

from nird.store.ledger import Ledger
from nird.store.reading import StoreReader
from nird.store.records import Computed, Entry, FileState, Outcome, Snapshot
from nird.store.writing import Store

__all__ = ["Computed", "Entry", "FileState", "Ledger", "Outcome", "Snapshot", "Store", "StoreReader"]
