"""Test a provider without the Pulumi CLI, or with it."""
