"""A provider for an HTTP API that rents out servers."""

from rest_provider import servers

from purvey import Provider

provider = Provider("rest", version="0.2.0", description="Servers, rented through an HTTP API.")
provider.include(servers.router)

if __name__ == "__main__":
    provider.main()
