"""The processes in which reader and transfer plugins run."""
