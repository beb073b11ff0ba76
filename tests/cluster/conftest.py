from tests.cluster.parts import postgres

__all__ = ["postgres"]
