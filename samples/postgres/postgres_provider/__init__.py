"""Holds the definitions that provider.py serves. Each module collects its definitions in a Router."""
