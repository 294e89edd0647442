"""The provider that resources_purvey.py is compared with, on Pulumi's own server.

It validates nothing, and serves a finished `schema.json` from beside this file.
"""

import sys
from pathlib import Path

from pulumi.provider.experimental import provider, server


class Echo(provider.Provider):
    async def get_schema(self, request):
        return provider.GetSchemaResponse(Path(__file__).with_name("schema.json").read_text())

    async def configure(self, request):
        return provider.ConfigureResponse(accept_secrets=True, accept_resources=True, supports_preview=True)

    async def check(self, request):
        return provider.CheckResponse(request.new_inputs)

    async def create(self, request):
        return provider.CreateResponse("" if request.preview else request.name, request.properties)


if __name__ == "__main__":
    server.main(sys.argv[1:], "0.1.0", Echo())
