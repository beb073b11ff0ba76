"""Shares the machine between callers, so that one alone may fill it and none can hurt another."""
