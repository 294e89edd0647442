"""A package laid out like those bridged from Terraform, where every type has a module of its own."""

from purvey import Model, Provider, Resource

provider = Provider("bridged", version="5.0.0", module_format="(.*)(?:/[^/]*)")


@provider.type(module="index/CertSubject")
class CertSubject(Model):
    common_name: str


class CertArgs(Model):
    subject: CertSubject


@provider.resource(module="index/cert")
class Cert(Resource[CertArgs]):
    def create(self, args):
        return "id", args


if __name__ == "__main__":
    provider.main()
