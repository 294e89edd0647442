"""The wire messages of the Pulumi provider protocol. Internal to purvey."""
