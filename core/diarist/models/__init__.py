"""Finding, fetching and running the networks."""
