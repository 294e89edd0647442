"""As much of the rest sample's release 0.1 as it takes to leave its state in a stack."""

import os

import httpx

from purvey import Model, Provider, Resource

provider = Provider("rest", version="0.1.0")


class ServerArgs(Model):
    name: str
    image: str
    memory_gb: int = 1


class ServerState(ServerArgs):
    address: str
    status: str


@provider.resource
class Server(Resource[ServerArgs, ServerState]):
    def create(self, args):
        body = {"name": args.name, "image": args.image, "memory_mb": args.memory_gb * 1024}
        headers = {"Authorization": f"Bearer {os.environ['REST_TOKEN']}"}
        with httpx.Client(base_url=os.environ["REST_URL"], headers=headers) as http:
            server = http.post("/servers", json=body).json()
            while server["status"] != "running":
                server = http.get(f"/servers/{server['id']}").json()
        return server["id"], ServerState(**server, memory_gb=args.memory_gb)


if __name__ == "__main__":
    provider.main()
