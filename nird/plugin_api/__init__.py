"""What plugins are built on: contracts, hooks, base classes, options and the registry."""
