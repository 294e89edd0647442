"""Makes a plan from an OpenAPI document, and a provider from a plan."""
