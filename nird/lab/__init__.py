"""A configured lab: its products, the way of a spectrum, and the finish step that daemon and audit share."""
