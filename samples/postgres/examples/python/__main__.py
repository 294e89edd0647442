"""A tenant, and a reader who may create schemas in a second database."""

import pulumi
import pulumi_postgres as postgres

shop = postgres.Tenant("shop", name="shop")
analyst = shop.add_reader(name="analyst")

scratch = postgres.Database("scratch", name="scratch")
postgres.Grant(
    "analyst-scratch",
    # A method's whole result is secret if any part is, and a secret cannot be a part of the grant's ID.
    role=pulumi.Output.unsecret(analyst.role),
    database=scratch.name,
    privileges=[postgres.Privilege.CONNECT, postgres.Privilege.CREATE],
)

pulumi.export("connectionString", shop.connection_string)
pulumi.export("readerConnectionString", analyst.connection_string)
pulumi.export("defaultEncoding", postgres.get_database_output(name="template1").encoding)
