"""One state of trust for each instrument, product and property: what raises a doubt, and what ends it."""
