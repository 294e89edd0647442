// A tenant, and a reader who may create schemas in a second database.

import * as postgres from "@pulumi/postgres";
import * as pulumi from "@pulumi/pulumi";

const shop = new postgres.Tenant("shop", { name: "shop" });
const analyst = shop.addReader({ name: "analyst" });

const scratch = new postgres.Database("scratch", { name: "scratch" });
new postgres.Grant("analyst-scratch", {
    // A method's whole result is secret if any part is, and a secret cannot be a part of the grant's ID.
    role: pulumi.unsecret(analyst.role),
    database: scratch.name,
    privileges: [postgres.Privilege.Connect, postgres.Privilege.Create],
});

export const connectionString = shop.connectionString;
export const readerConnectionString = analyst.connectionString;
export const defaultEncoding = postgres.getDatabaseOutput({ name: "template1" }).encoding;
