"""Self-contained HTML reports. A report is a template that extends page.html, and a function that fills it."""
