"""An async provider for an HTTP API that rents out servers."""

from rest_provider import api, servers

from purvey import Provider

provider = Provider("rest", version="0.2.0", description="Servers, rented through an HTTP API.")
provider.include(api.router)
provider.include(servers.router)

if __name__ == "__main__":
    provider.main()
