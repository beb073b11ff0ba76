"""The systems of two papers, on one front end, so that they can be compared.

Equation numbers are those of Kotti, Moschou and Kotropoulos's survey, which is our source for all
but `kcd-ahc` and `glr-bic`. Those are from Fergani, Davy and Houacine.
"""

from diarist.papers.methods import METHODS, Choices, diarize

__all__ = ["METHODS", "Choices", "diarize"]
