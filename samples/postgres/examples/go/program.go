package main

import (
	"example.com/pulumi-postgres/sdk/go/postgres"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// program declares a tenant, and a reader who may create schemas in a second database.
func program(ctx *pulumi.Context) error {
	shop, err := postgres.NewTenant(ctx, "shop", &postgres.TenantArgs{Name: pulumi.String("shop")})
	if err != nil {
		return err
	}
	analyst, err := shop.AddReader(ctx, &postgres.TenantAddReaderArgs{Name: "analyst"})
	if err != nil {
		return err
	}

	scratch, err := postgres.NewDatabase(ctx, "scratch", &postgres.DatabaseArgs{Name: pulumi.String("scratch")})
	if err != nil {
		return err
	}
	_, err = postgres.NewGrant(ctx, "analyst-scratch", &postgres.GrantArgs{
		// A method's whole result is secret if any part is, and a secret cannot be a part of the grant's ID.
		Role:       pulumi.Unsecret(analyst.Role()).(pulumi.StringOutput),
		Database:   scratch.Name,
		Privileges: postgres.PrivilegeArray{postgres.PrivilegeConnect, postgres.PrivilegeCreate},
	})
	if err != nil {
		return err
	}

	template := postgres.LookupDatabaseOutput(ctx, postgres.LookupDatabaseOutputArgs{Name: pulumi.String("template1")})
	ctx.Export("connectionString", shop.ConnectionString)
	ctx.Export("readerConnectionString", analyst.ConnectionString())
	ctx.Export("defaultEncoding", template.Encoding())
	return nil
}
