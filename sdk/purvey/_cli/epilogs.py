"""Explains the arguments that several commands take, at the end of their `--help`.

click does not wrap a paragraph that starts with a backspace character.
"""

TARGET = """\
\b
TARGET says where the provider is, in one of three forms:
  provider.py         a Python file
  providers/acme      a provider's folder
  acme.core:provider  module:attribute

purvey imports that code, so its dependencies must be installed.
"""

FILE = """
An argument that ends in .json, .yaml or .yml is read as a schema file. It can describe any Pulumi package.
"""

ARGS = """
ARGS are only for a parameterized provider. They are the arguments that a user gives to `pulumi package add`, and the
command works on the package that they make. Name the TARGET before `--`, even if it is `.`.
"""
