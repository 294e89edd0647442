"""A plugin that becomes the provider of any API, given its OpenAPI document."""

from purvey import Provider
from purvey.rest import OpenApi

provider = Provider("openapi", version="0.1.0", description="Manages any REST API that has an OpenAPI document.")
provider.parameterized(OpenApi)

if __name__ == "__main__":
    provider.main()
