"""Finding an instrument's files, and deciding when each is complete."""
