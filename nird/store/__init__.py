"""The SQLite store. All SQL is here: a module of typed functions for each family of tables."""

from nird.store.connection import Ledger, Store, StoreReader

__all__ = ["Ledger", "Store", "StoreReader"]
