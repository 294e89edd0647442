import pytest

from purvey_schema.names import python_name


@pytest.mark.parametrize(
    ("wire", "python"),
    [
        ("ipv4Address", "ipv4_address"),
        ("sha256Hash", "sha256_hash"),
        ("URL", "url"),
        ("destinationURL", "destination_url"),
        ("GitHubLogin", "git_hub_login"),
        ("podCIDRs", "pod_cidrs"),
        ("enableIMDSv2", "enable_imd_sv2"),
        ("IPv4Address", "i_pv4_address"),
        ("SHA256Hash", "sha256_hash"),
        ("http_proxy", "http_proxy"),
        ("content-type", "content_type"),
        ("Content-Type", "content__type"),
        ("2fa", "_2fa"),
        ("$ref", "_ref"),
        ("lambda", "lambda_"),
        ("print", "print_"),
        ("GetPublicIPs", "get_public_i_ps"),
        ("großÄnderung", "groß_änderung"),
        ("", ""),
    ],
)
def test_python_name(wire, python):
    assert python_name(wire) == python
