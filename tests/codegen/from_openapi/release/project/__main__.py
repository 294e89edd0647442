"""Starts the provider. Pulumi runs this file, and the `purvey` command imports it to find the provider."""

from shop_provider import provider

if __name__ == "__main__":
    provider.main()
