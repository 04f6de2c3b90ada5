"""Conformance checks for plugins, to call from their own tests. See docs/plugins.md."""

from nird.testing.files import check_file
from nird.testing.outputs import check_output
from nird.testing.readers import check_reader
from nird.testing.report import Finding, Report
from nird.testing.selectors import check_selector
from nird.testing.transfers import check_transfer

__all__ = ["Finding", "Report", "check_file", "check_output", "check_reader", "check_selector", "check_transfer"]
