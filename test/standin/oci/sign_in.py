"""The ways to sign in to the stand-in. Each writes the files that it needs, and returns the variables."""

from standin.oci import auth
from standin.oci.server import Cloud

ACCOUNT_TOKEN = "the-pods-token"


def config_file(cloud: Cloud, key: str = "key_file={}/user.pem") -> dict[str, str]:
    directory = cloud.authority.directory
    lines = [
        "[DEFAULT]",
        f"tenancy={auth.TENANCY}",
        f"user = {auth.USER}",
        f"fingerprint={auth.FINGERPRINT}",
        "region=phx",
    ]
    (directory / "config").write_text("\r\n".join([*lines, key.format(directory)]))
    return {"OCI_CONFIG_FILE": str(directory / "config")}


def encrypted_key(cloud: Cloud) -> dict[str, str]:
    return config_file(cloud, "key_file={}/locked.pem\npass_phrase=" + auth.PASSPHRASE)


def instance_principal(_cloud: Cloud) -> dict[str, str]:
    return {"OCI_USE_INSTANCE_PRINCIPAL": "true"}


def workload_identity(cloud: Cloud) -> dict[str, str]:
    directory = cloud.authority.directory
    (directory / "token").write_text(ACCOUNT_TOKEN)
    region = {"OCI_RESOURCE_PRINCIPAL_VERSION": "2.2", "OCI_RESOURCE_PRINCIPAL_REGION": "xx-unknown-1"}
    return region | {"OCI_USE_WORKLOAD_IDENTITY": "true", "PLIMSOLL_SERVICE_ACCOUNT_DIR": str(directory)}
