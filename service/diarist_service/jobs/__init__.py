"""Recordings that are stored, queued and collected later."""
