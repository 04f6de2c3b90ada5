"""Going back to stored results: replay, trace and export."""
