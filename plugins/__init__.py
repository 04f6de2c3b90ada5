"""The plugins that ship with nird. They use only its public API."""
