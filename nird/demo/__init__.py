"""The demo: a simulated lab taken through the real commands' code and the real daemon."""

from nird.demo.story import Demo, run_demo

__all__ = ["Demo", "run_demo"]
