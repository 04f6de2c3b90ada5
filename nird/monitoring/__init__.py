"""How the instruments do over time."""
