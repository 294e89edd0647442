"""Adapts a plugin's Python to where it has been unpacked. The build copies this file, and nothing imports it here.

Python runs it at every start, so it also applies to workers of `multiprocessing`. It adds no environment variable,
because child processes would inherit that.
"""

import os
import ssl
import sys
from importlib import machinery
from importlib.util import cache_from_source

_HOME = os.path.realpath(os.path.dirname(sys.prefix))
_BYTECODE = {
    os.path.join(_HOME, "provider", ""): os.path.join(_HOME, "bytecode", "provider", ""),
    os.path.join(os.path.dirname(__file__), "site-packages", ""): os.path.join(_HOME, "bytecode", "packages", ""),
}
_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",  # Debian, Ubuntu, Arch
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # RHEL, Fedora, Amazon Linux
    "/etc/ssl/ca-bundle.pem",  # SUSE
    "/etc/ssl/cert.pem",  # macOS
)


class _Loader(machinery.SourceFileLoader):
    """Reads bytecode from the folder where the build has put it."""

    def get_data(self, path: str) -> bytes:
        for sources, compiled in _BYTECODE.items() if path != self.path and str(path).endswith(".pyc") else ():
            name = self.path.removeprefix(sources)
            if name != self.path and "%" not in name and path == cache_from_source(self.path):
                return super().get_data(f"{compiled}{name.replace(os.sep, '%')}c")
        return super().get_data(path)


def _trust_the_system() -> None:
    """conda-forge's OpenSSL looks for certificates in the folder where it was built. Windows has a store instead."""
    bundle = next(filter(os.path.isfile, _BUNDLES), "")
    usual = ssl.SSLContext.set_default_verify_paths

    def paths() -> ssl.DefaultVerifyPaths:
        file, folder = os.environ.get("SSL_CERT_FILE", bundle), os.environ.get("SSL_CERT_DIR", "/etc/ssl/certs")
        found = file if os.path.isfile(file) else None, folder if os.path.isdir(folder) else None
        return ssl.DefaultVerifyPaths(*found, "SSL_CERT_FILE", bundle, "SSL_CERT_DIR", "/etc/ssl/certs")  # type: ignore[arg-type]

    def load(context: ssl.SSLContext) -> None:
        usual(context)  # This reads the two variables.
        if bundle and "SSL_CERT_FILE" not in os.environ:
            context.load_verify_locations(bundle)
        if "SSL_CERT_DIR" not in os.environ:
            context.load_verify_locations(capath="/etc/ssl/certs")

    ssl.get_default_verify_paths = paths
    ssl.SSLContext.set_default_verify_paths = load  # type: ignore[method-assign, assignment]


sys.dont_write_bytecode = True
sys.path_hooks[-1] = machinery.FileFinder.path_hook(
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (_Loader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)
sys.path_importer_cache.clear()
if sys.platform != "win32":
    sys.executable = os.path.join(sys.prefix, "bin", "python")
    _trust_the_system()
    for _name, _, _value in (each.partition("=") for each in os.environ.pop("_purvey_dropped", "").split("\1")):
        if _name:
            os.environ[_name] = _value
