from .bank import RETRIEVERS, CaseBank, fingerprint

__all__ = ["RETRIEVERS", "CaseBank", "fingerprint"]
