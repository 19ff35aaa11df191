"""Lists that are fetched again only after a write, since most of a stand-in's rounds find nothing changed."""

from harness.api import Api, Object, collection


class Lists:
    """None is older than the last call of catch_up(), or than a list that was returned before it."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._revision = 0  # etcd has one counter for all kinds.
        self._kept: dict[tuple[str, str], tuple[int, list[Object]]] = {}

    def catch_up(self) -> None:
        self._fetch("v1", "PodTemplate")  # There are none, so this is the cheapest way to the revision.

    def of(self, api_version: str, kind: str) -> list[Object]:
        revision, items = self._kept.get((api_version, kind), (-1, []))
        return items if revision >= self._revision else self._fetch(api_version, kind)

    def _fetch(self, api_version: str, kind: str) -> list[Object]:
        reply = self._api.request("GET", collection(api_version, kind))
        items = [item | {"apiVersion": api_version, "kind": kind} for item in reply["items"]]
        revision = int(reply["metadata"]["resourceVersion"])
        self._revision = max(self._revision, revision)
        self._kept[api_version, kind] = revision, items
        return items
