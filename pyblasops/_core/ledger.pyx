"""Holds the ledger that `ledger.pxd` describes."""
