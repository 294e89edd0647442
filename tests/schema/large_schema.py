"""Prints a schema of about 50 MB, for measuring: the public `pulumiservice` schema, copied into many modules."""

import json
import sys

from tests.schema.support import CORPUS

if __name__ == "__main__":
    schema = json.loads((CORPUS / "pulumiservice.json").read_bytes())
    members = json.dumps({section: schema[section] for section in ("resources", "functions", "types")})
    for number in range(185):
        for section, copies in json.loads(members.replace("pulumiservice:", f"pulumiservice:m{number}")).items():
            schema[section].update(copies)
    json.dump(schema, sys.stdout, indent=2)
