"""Whole recordings over HTTP, computed in processes that yield to live streams."""
