"""The dashboard: pages, a JSON API and metrics. Nothing here writes to the store."""
