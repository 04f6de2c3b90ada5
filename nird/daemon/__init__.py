"""The daemon: from export folders, through worker processes and the store, to outputs."""
