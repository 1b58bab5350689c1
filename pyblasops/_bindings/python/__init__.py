"""The public functions: Python arguments to views, and statuses to exceptions."""
