"""Turns a provider into the archives that `pulumi plugin install` takes."""
