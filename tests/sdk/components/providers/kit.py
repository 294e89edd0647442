"""The package under test."""

import constructs
import crowds
import faults
import methods
import notes

from purvey import Provider

provider = Provider("kit", version="0.1.0")
for module in (notes, constructs, methods, faults, crowds):
    provider.include(module.router)

if __name__ == "__main__":
    provider.main()
