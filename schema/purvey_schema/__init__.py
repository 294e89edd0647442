"""The Pulumi package schema as data. Internal to purvey: only the command line is a contract."""
