"""Checks request signatures, and issues the tokens of instance principals and workload identity."""

import base64
import email.utils
import hashlib
import json
import re
import secrets
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

from harness.api import Object

TENANCY = "ocid1.tenancy.oc1..test"
USER = "ocid1.user.oc1..test"
FINGERPRINT = "aa:bb"
PASSPHRASE = "open=sesame"
_SHA256_PREFIX = bytes.fromhex("3031300d060960864801650304020105000420")


class NotAuthenticatedError(Exception):
    pass


def _openssl(arguments: str, directory: Path, given: bytes = b"") -> bytes:
    return subprocess.run(
        ["openssl", *arguments.split()], cwd=directory, input=given, check=True, capture_output=True
    ).stdout


def _base64url(value: Object) -> str:
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


class Authority:
    """Makes its keys afresh in the directory: user.pem, the encrypted locked.pem, and the instance's."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.token_seconds = 3600
        self.tokens_issued = 0
        _openssl("genrsa -traditional -out user.pem 2048", directory)
        _openssl(f"pkcs8 -topk8 -in user.pem -out locked.pem -passout pass:{PASSPHRASE}", directory)
        subject = f"/OU=opc-certtype:instance/OU=opc-tenant:{TENANCY}"
        _openssl(f"req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj {subject}", directory)
        self._leaf = _openssl("x509 -in cert.pem -outform DER", directory)
        self._instance_id = f"{TENANCY}/fed-x509/{hashlib.sha1(self._leaf).digest().hex(':')}"
        # By key id: the modulus, and when it expires.
        self._keys = {
            f"{TENANCY}/{USER}/{FINGERPRINT}": (self._modulus("-in user.pem"), float("inf")),
            self._instance_id: (self._modulus("-in key.pem"), float("inf")),
        }

    def _modulus(self, source: str, given: bytes = b"") -> int:
        return int(_openssl(f"rsa {source} -noout -modulus", self.directory, given).partition(b"=")[2], 16)

    def revoke_tokens(self) -> None:
        self._keys = {key_id: key for key_id, key in self._keys.items() if not key_id.startswith("ST$")}

    def verify(self, method: str, target: str, headers: Mapping[str, str], body: bytes) -> None:
        fields = dict(re.findall(r'(\w+)="([^"]*)"', headers.get("authorization", "")))
        modulus, expires = self._keys.get(fields.get("keyId", ""), (0, 0))
        federating = target == "/v1/x509"
        if time.time() >= expires or federating != (fields["keyId"] == self._instance_id):
            raise NotAuthenticatedError("unknown or expired key id")
        names = fields["headers"].lower().split()
        date = "x-date" if "x-date" in names else "date"
        needed = {date, "(request-target)"} | (set() if federating else {"host"})
        if method in ("POST", "PUT"):
            needed |= {"content-length", "content-type", "x-content-sha256"}
            if headers.get("x-content-sha256") != base64.b64encode(hashlib.sha256(body).digest()).decode():
                raise NotAuthenticatedError("the body does not match its digest")
        if (
            set(names) != needed
            or abs(email.utils.parsedate_to_datetime(headers[date]).timestamp() - time.time()) > 300
        ):
            raise NotAuthenticatedError("the wrong headers are signed, or the date is off")
        values = dict(headers) | {"(request-target)": f"{method.lower()} {target}"}
        digest = (
            _SHA256_PREFIX + hashlib.sha256("\n".join(f"{name}: {values[name]}" for name in names).encode()).digest()
        )
        padded = b"\x01" + b"\xff" * (modulus.bit_length() // 8 - 3 - len(digest)) + b"\0" + digest
        if pow(int.from_bytes(base64.b64decode(fields["signature"])), 65537, modulus) != int.from_bytes(padded):
            raise NotAuthenticatedError("bad signature")

    def _issue(self, modulus: int) -> str:
        expires = int(time.time()) + self.token_seconds
        token = f"{_base64url({'alg': 'none'})}.{_base64url({'exp': expires, 'jti': secrets.token_hex()})}.secret"
        self._keys[f"ST${token}"] = (modulus, expires)
        self.tokens_issued += 1
        return token

    def federate(self, request: Object) -> Object:
        if (
            base64.b64decode(request["certificate"], validate=True) != self._leaf
            or not request["intermediateCertificates"]
        ):
            raise NotAuthenticatedError("not the instance's certificate")
        return {
            "token": self._issue(
                self._modulus("-pubin -inform DER", base64.b64decode(request["publicKey"], validate=True))
            )
        }

    def exchange(self, request: Object) -> str:
        token = self._issue(self._modulus("-pubin", request["podKey"].encode()))
        return base64.b64encode(json.dumps({"token": f"ST${token}"}).encode()).decode()
