"""Holds the table of `entries.pxd`, which each kernel fills in when it is imported."""
