"""Running under systemd: units, their installation, and Landlock."""
