"""Deepgram's /v1/listen, as a translation of our own streams, results and errors."""
