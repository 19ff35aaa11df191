"""Generates storage objects, and pod volumes that use them."""

import itertools
import random

from differential.pods import ZONES
from harness import objects
from harness.api import Object, name_of
from harness.objects import HOSTNAME, ZONE, make

DRIVER = "disk.example.com"
METERED_DRIVER = "metered.example.com"
MIGRATED_DRIVER = "ebs.csi.aws.com"


class VolumeMaker:
    """What it makes is collected in `made`, to be created before the pods."""

    def __init__(self, rng: random.Random, nodes: list[str]) -> None:
        self._rng = rng
        self._nodes = nodes
        self._serial = itertools.count()
        self._bound: dict[str, list[str]] = {}
        self.made: list[Object] = []
        self._make_classes()
        for node in nodes:
            self._equip(node)

    def _make_classes(self) -> None:
        zones = {"matchLabelExpressions": [{"key": ZONE, "values": self._rng.sample(ZONES, 2)}]}
        self.made += [
            objects.storage_class("anywhere", DRIVER),
            objects.storage_class("zonal", DRIVER, allowedTopologies=[zones]),
            objects.storage_class("local", "kubernetes.io/no-provisioner"),
            objects.storage_class("metered", METERED_DRIVER),
            objects.storage_class("eager", DRIVER, "Immediate"),
            make("storage.k8s.io/v1", "CSIDriver", METERED_DRIVER, spec={"storageCapacity": True}),
        ]
        for zone in ZONES:
            sizes = {
                "capacity": self._rng.choice(("2Gi", "50Gi")),
                "maximumVolumeSize": self._rng.choice((None, "1Gi", "5Gi")),
            }
            where = {"storageClassName": "metered", "nodeTopology": {"matchLabels": {ZONE: zone}}}
            self.made.append(make("storage.k8s.io/v1", "CSIStorageCapacity", zone, "default", **where, **sizes))

    def _equip(self, node: str) -> None:
        rng = self._rng
        if rng.random() < 0.85:
            csi_node = objects.csi_node(node, DRIVER, rng.choice((None, 1, 2, 3)))
            csi_node["spec"]["drivers"].append({"name": MIGRATED_DRIVER, "nodeID": node, "allocatable": {"count": 1}})
            csi_node["metadata"]["annotations"] = {
                "storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs"
            }
            self.made.append(csi_node)
        if rng.random() < 0.3:
            source = {"persistentVolumeName": name_of(self._volume("anywhere"))}
            spec = {"attacher": DRIVER, "nodeName": node, "source": source}
            self.made.append(make("storage.k8s.io/v1", "VolumeAttachment", node, spec=spec))
        # No two are the same size: the scheduler breaks such a tie at random, and a second claim can hang on it.
        for extra in range(rng.choice((0, 1, 1, 2))):
            here = {"required": objects.node_terms(HOSTNAME, node)}
            modes = rng.choice((["ReadWriteOnce"], ["ReadWriteOnce", "ReadOnlyMany"]))
            mode = rng.choice(("Filesystem", "Filesystem", "Filesystem", "Block"))
            size = f"{rng.choice((1024, 4096)) + extra}Mi"
            free = self._volume("local", size, nodeAffinity=here, accessModes=modes, volumeMode=mode)
            free["metadata"]["labels"] = {"speed": rng.choice(("fast", "slow"))}
            free["status"] = {"phase": rng.choice(("Available", "Available", "Available", "Released"))}

    def _volume(self, class_name: str, size: str = "1Gi", **spec: object) -> Object:
        self.made.append(objects.volume(f"volume-{next(self._serial)}", class_name, DRIVER, size, **spec))
        return self.made[-1]

    def _claim(self, namespace: str, class_name: str, size: str = "1Gi", **spec: object) -> Object:
        self.made.append(objects.claim(f"claim-{next(self._serial)}", namespace, class_name, size, **spec))
        return self.made[-1]

    def _bound_claim(self, namespace: str) -> str:
        rng = self._rng
        known = self._bound.setdefault(namespace, [])
        if known and rng.random() < 0.3:
            return rng.choice(known)
        modes = ["ReadWriteOncePod" if rng.random() < 0.3 else "ReadWriteOnce"]
        volume = self._volume("anywhere", accessModes=modes)
        zones = rng.sample(ZONES, rng.choice((1, 2)))
        if (roll := rng.random()) < 0.3:
            volume["spec"]["nodeAffinity"] = {"required": objects.node_terms(ZONE, *zones)}
        elif roll < 0.6:
            volume["metadata"]["labels"] = {
                rng.choice((ZONE, "failure-domain.beta.kubernetes.io/zone")): "__".join(zones)
            }
        known.append(name_of(self._claim(namespace, "anywhere", volumeName=name_of(volume), accessModes=modes)))
        return known[-1]

    def _waiting_claim(self, namespace: str) -> str:
        rng = self._rng
        class_name = rng.choices(("anywhere", "zonal", "local", "metered", "eager", "unknown"), (5, 5, 10, 5, 1, 1))[0]
        claim = self._claim(namespace, class_name, rng.choice(("1Gi", "3Gi")))
        if class_name == "local" and (roll := rng.random()) < 0.5:
            choosy: list[Object] = [{"selector": {"matchLabels": {"speed": "fast"}}}, {"accessModes": ["ReadOnlyMany"]}]
            claim["spec"] |= choosy[roll < 0.25]
        elif class_name == "local" and rng.random() < 0.2:
            here = {"required": objects.node_terms(ZONE, rng.choice(ZONES))}
            self._volume("local", "4Gi", nodeAffinity=here, claimRef={"namespace": namespace, "name": name_of(claim)})
        elif rng.random() < 0.1:
            claim["metadata"]["annotations"] = {"volume.kubernetes.io/selected-node": rng.choice(self._nodes)}
        return name_of(claim)

    def _inline_disk(self) -> Object:
        rng = self._rng
        name, read_only = rng.choice("xy"), rng.random() < 0.5
        disks: tuple[Object, ...] = (
            {
                "iscsi": {
                    "targetPortal": "portal",
                    "iqn": f"iqn.2026-01.com.example:{name}",
                    "lun": 0,
                    "readOnly": read_only,
                }
            },
            {
                "rbd": {
                    "monitors": rng.sample(("m1", "m2", "m3"), rng.choice((1, 2))),
                    "image": name,
                    "readOnly": read_only,
                }
            },
            {"awsElasticBlockStore": {"volumeID": f"vol-{name}", "readOnly": read_only}},
        )
        return {"name": "inline"} | rng.choice(disks)

    def volumes(self, namespace: str, *, resident: bool) -> list[Object]:
        rng = self._rng
        if rng.random() < (0.3 if resident else 0.1):
            return [self._inline_disk()]
        if rng.random() < 0.62:
            return []
        if not resident and rng.random() < 0.02:
            return objects.mounts("absent")
        bound_share = 0.9 if resident else 0.5
        make_claims = [
            self._bound_claim if rng.random() < bound_share else self._waiting_claim
            for _ in range(rng.choice((1, 1, 2)))
        ]
        return objects.mounts(*dict.fromkeys(make_claim(namespace) for make_claim in make_claims))
