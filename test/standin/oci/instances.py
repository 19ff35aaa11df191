"""Compute instances, their VNICs, and the signs by which a Node can be told to be theirs."""

import itertools
from dataclasses import dataclass
from enum import Enum

from harness.api import Object


class Identity(Enum):
    PROVIDER_ID = "an oci:// provider id"
    ANNOTATION = "a k3s:// provider id, the instance-id annotation, and an overlay's address"
    FOREIGN_ID = "a k3s:// provider id, and the instance's address"
    ADDRESS = "only its IPv4 address"
    IPV6 = "only its IPv6 address"
    SECOND_VNIC = "only the address of its second VNIC"


class Subnet:
    """Hands out the lowest free host number, so a new instance gets the addresses of one that has gone."""

    def __init__(self) -> None:
        self._taken: set[int] = set()

    def take(self) -> int:
        host = next(number for number in itertools.count(2) if number not in self._taken)
        self._taken.add(host)
        return host

    def give_back(self, host: int) -> None:
        self._taken.remove(host)


@dataclass
class Instance:
    name: str
    host: int
    created: str
    identity: Identity
    stage: int = 0  # 0 provisioning, 1 running, 2 joined, 3 ready.
    attaching: bool = True  # Its second VNIC, if it has one.
    chosen: bool = False
    drain_first: bool = False
    leaving: bool = False
    dead: bool = False  # Set by a test: it goes unasked, and leaves its Node behind.

    @property
    def ocid(self) -> str:
        return f"ocid1.instance.oc1.phx.{self.name}"

    @property
    def state(self) -> str:
        return "TERMINATING" if self.leaving else "RUNNING" if self.stage else "PROVISIONING"

    @property
    def is_changing(self) -> bool:
        return self.stage == 0 or self.chosen or self.leaving

    def vnics(self) -> dict[str, Object]:
        # The long form of an address that a kubelet reports in the short one.
        ipv6 = [f"fd00:0000:0000:0000:0000:0000:0000:{self.host:04x}"]
        vnics: list[Object] = [{"privateIp": f"10.0.0.{self.host}", "publicIp": None, "ipv6Addresses": ipv6}]
        if self.identity is Identity.SECOND_VNIC:
            vnics.append({"privateIp": f"10.0.1.{self.host}"})
        return {f"ocid1.vnic.oc1.phx.{self.name}-{index}": vnic for index, vnic in enumerate(vnics)}

    def attachments(self) -> list[Object]:
        """One that is still attaching names no VNIC."""
        found: list[Object] = [{"vnicId": "ocid1.vnic.oc1.phx.deleted", "lifecycleState": "DETACHED"}]
        for index, ocid in enumerate(self.vnics()):
            waiting = self.attaching if index else self.stage == 0
            found.append({"lifecycleState": "ATTACHING"} if waiting else {"vnicId": ocid, "lifecycleState": "ATTACHED"})
        return found

    def identify(self, node: Object) -> None:
        foreign = f"k3s://{self.name}"
        ids = {Identity.PROVIDER_ID: f"oci://{self.ocid}", Identity.ANNOTATION: foreign, Identity.FOREIGN_ID: foreign}
        addresses = {
            Identity.ANNOTATION: f"100.64.0.{self.host}",
            Identity.IPV6: f"fd00::{self.host:x}",
            Identity.SECOND_VNIC: f"10.0.1.{self.host}",
        }
        address = addresses.get(self.identity, f"10.0.0.{self.host}")
        node["spec"]["providerID"] = ids.get(self.identity, "")
        node["status"]["addresses"] = [{"type": "InternalIP", "address": address}]
        if self.identity is Identity.ANNOTATION:
            node["metadata"]["annotations"] = {"oci.oraclecloud.com/instance-id": self.ocid}
