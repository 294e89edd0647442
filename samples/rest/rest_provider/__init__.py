"""Holds the definitions that provider.py serves."""
