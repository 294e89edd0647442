"""The definitions that provider.py serves. Each module collects its own in a Router."""
