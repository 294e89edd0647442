"""A provider of PostgreSQL roles, databases, schemas and grants."""

from postgres_provider import databases, grants, roles, schemas, server, tenants

from purvey import Provider

provider = Provider("postgres", version="0.1.0", description="Roles, databases, schemas and grants in PostgreSQL.")
for module in (server, roles, databases, schemas, grants, tenants):
    provider.include(module.router)

if __name__ == "__main__":
    provider.main()
