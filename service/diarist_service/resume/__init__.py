"""Checkpoints, from which a stream goes on at any worker or replica."""
