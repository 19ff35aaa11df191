"""Generates CEL selectors, and a cluster of one device a node in which each pod's claim has one of them."""

import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from differential.claims import NAMESPACE
from differential.devices import GPU_DRIVER, device_class, resource_claim, resource_slice, selectors
from harness import objects
from harness.api import Api, ApiError, Object

NODES = 5
_TEXTS = ("a100", "A100-SXM4", "t4", "Tesla T4", "", "é1", "1.2.3", "16Gi")
_VERSIONS = ("1.2.3", "1.2.3+b1", "1.10.0", "1.2.3-rc.2", "1.2.3-rc.10", "1.2.3-rc.a", "1.2.3-rc", "0.9.12")
_AMOUNTS = ("16Gi", "16384Mi", "16G", "40Gi", "1500m", "2", "2e3", "0")
_ODD_LITERALS = (r"r'\d'", r"'\x74\064'", r'"\u00e91"', "'''t4'''", 'R"a100"', r"'T\'4'")
_PATTERNS = (r"^a\d+$", "(?i)^a100", "[Tt]4$", "^.{2}$", "a|é", r"^\pL", "", r"\bT4", "^[[:digit:].]+$")
_RELATIONS = ("==", "!=", "<", "<=", ">", ">=")


def _device(rng: random.Random) -> Object:
    values: Object = {
        "int": rng.choice((0, 1, 2, 8, 9, -3)),
        "bool": rng.random() < 0.5,
        "string": rng.choice(_TEXTS),
        "version": rng.choice(_VERSIONS),
    }
    attributes = {f"my_{kind}": {kind: value} for kind, value in values.items()}
    kind = rng.choice(list(values))
    attributes["mixed"] = {kind: values[kind]}
    attributes |= {"rare": {"int": 1}} if rng.random() < 0.5 else {}
    attributes |= {"pci.example.com/root": {"string": rng.choice(_TEXTS)}} if rng.random() < 0.6 else {}
    return {"name": "gpu", "attributes": attributes, "capacity": {"memory": {"value": rng.choice(_AMOUNTS)}}}


class ExpressionMaker:
    """Types are right as far as the API server can tell, but an attribute may be of another, or absent."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._variables: list[tuple[str, str]] = []  # Name and type, the innermost last.

    def make(self) -> str:
        return self._of("bool", self._rng.choice((1, 2, 2, 3)))

    def _pick(self, *forms: str) -> str:
        return self._rng.choice(forms)

    def _of(self, kind: str, depth: int) -> str:
        rng = self._rng
        visible = [name for name, its_kind in dict(self._variables).items() if its_kind == kind]
        if visible and rng.random() < 0.5:
            return rng.choice(visible)
        if depth <= 0:
            return self._literal(kind) if rng.random() < 0.35 else self._attribute(kind)
        forms: dict[str, Callable[[int], str]] = {"bool": self._bool, "int": self._int, "string": self._string}
        if (roll := rng.random()) < 0.06:
            return f"({self._of('bool', depth - 1)} ? {self._of(kind, depth - 1)} : {self._of(kind, 0)})"
        if roll < 0.12:
            bound = self._pick("int", "string", "version", "quantity")
            value = self._of(bound, depth - 1)
            name, body = self._scope(bound, kind, depth)
            return f"cel.bind({name}, {value}, {body})"
        return forms[kind](depth - 1) if kind in forms else self._of(kind, 0)

    def _scope(self, bound: str, kind: str, depth: int) -> tuple[str, str]:
        name = self._pick("x", "y")
        self._variables.append((name, bound))
        body = self._of(kind, depth)
        self._variables.pop()
        return name, body

    def _literal(self, kind: str) -> str:
        if kind == "bool":
            return self._pick("true", "false")
        if kind == "int":
            return self._pick("0", "1", "1", "2", "2", "8", "9", "-3", "0x10", "9223372036854775807")
        if kind == "string":
            return self._pick(*(f"'{text}'" for text in _TEXTS), *_ODD_LITERALS)
        if kind == "quantity":
            return f"quantity('{self._pick(*_AMOUNTS)}')"
        loose = self._pick("'v1.2', true", "'01.02.3-rc', true", "'1-rc', true", "'1.2'", "'1.2.3', false")
        return f"semver({loose})" if self._rng.random() < 0.15 else f'semver("{self._pick(*_VERSIONS)}")'

    def _domain(self) -> str:
        return f"device.attributes['{self._pick(GPU_DRIVER, GPU_DRIVER, 'pci.example.com', 'other')}']"

    def _attribute(self, kind: str) -> str:
        if kind == "quantity":
            return f"device.capacity['{GPU_DRIVER}'].memory"
        name = self._pick("mixed", "mixed", "rare", "my_version") if self._rng.random() < 0.08 else f"my_{kind}"
        if (roll := self._rng.random()) < 0.15:
            step = self._pick(f".?{name}", f"[?'{name}']", ".?rare" if kind == "int" else ".?root")
            return f"{self._domain()}{step}.orValue({self._literal(kind)})"
        return f"device.attributes['{GPU_DRIVER}']" + (f'["{name}"]' if roll < 0.3 else f".{name}")

    def _list(self, kind: str, least: int = 0) -> str:
        make = self._literal if self._rng.random() < 0.8 else self._attribute
        return f"[{', '.join(make(kind) for _ in range(self._rng.randint(least, 3)))}]"

    def _bool(self, depth: int) -> str:
        def of(kind: str) -> str:
            return self._of(kind, depth)

        def quantified(items: str, kind: str) -> str:
            name, body = self._scope(kind, "bool", max(depth, 1))
            return f"{items}.{self._pick('exists', 'all')}({name}, {body})"

        plain, library = self._pick("int", "int", "string", "string", "bool"), self._pick("version", "quantity")
        relation, equality, junction = self._pick(*_RELATIONS), self._pick("==", "!="), self._pick("&&", "||")
        anything = self._pick("int", "string", "bool", "version")
        mixed = f"device.attributes['{GPU_DRIVER}'].{self._pick('mixed', 'my_version', 'my_int')}"
        forms: list[Callable[[], str]] = [
            lambda: f"({of('bool')} {junction} {of('bool')})",
            lambda: f"({of('bool')} {junction} // and so\n {of('bool')} {self._pick('&&', '||')} {of('bool')})",
            lambda: f"({mixed} {relation} {of('int')} {junction} {of('bool')})",
            lambda: f"({self._pick('!', '!', '!!')}{of('bool')})",
            lambda: f"({of(plain)} {relation} {of(plain)})",
            lambda: f"({self._attribute('int')} {relation} {self._pick('9.0', '1.5', '-3e0')})",
            lambda: f"({mixed} {equality} {self._pick(of(anything), 'null')})",
            lambda: f"({of(anything)} {equality} {mixed})",
            lambda: f"({of(library)} {equality} {of(library)})",
            lambda: f"({of(library)}.compareTo({of(library)}) {relation} 0)",
            lambda: f"{of(library)}.{self._pick('isGreaterThan', 'isLessThan')}({of(library)})",
            lambda: f"{of('string')}.{self._pick('startsWith', 'endsWith', 'contains')}({of('string')})",
            lambda: f"{of('string')}.matches({self._pick(*(f'r{chr(34)}{p}{chr(34)}' for p in _PATTERNS))})",
            lambda: f"({self._pick(of(anything), mixed)} in {self._list(anything)})",
            lambda: f"({self._list(plain, 1)} {equality} {self._list(plain, 1)})",
            lambda: f"has({self._pick(self._domain(), 'device.attributes')}.{self._pick('rare', 'root')})",
            lambda: f"('{self._pick('rare', 'pci.example.com')}' in {self._pick(self._domain(), 'device.attributes')})",
            lambda: quantified(self._list(plain, 1), plain),
            lambda: quantified(self._pick(self._domain(), "device.attributes"), "string"),
        ]
        return self._rng.choice(forms)()

    def _int(self, depth: int) -> str:
        def of(kind: str) -> str:
            return self._of(kind, depth)

        sized = self._pick(of("string"), self._domain(), "device.capacity", self._list("int"))
        forms: list[Callable[[], str]] = [
            lambda: f"({of('int')} {self._pick(*'+-*/%')} {of('int')})",
            lambda: f"({of('int')} {self._pick(*'+-')} {of('int')} {self._pick(*'-*/%')} {self._pick('2', '-3')})",
            lambda: f"(-({of('int')}))",
            lambda: self._pick(f"size({sized})", f"{sized}.size()"),
            lambda: f"{of('version')}.{self._pick('major', 'minor', 'patch')}()",
            lambda: f"{of('quantity')}.asInteger()",
            lambda: f"{self._list('int', 2)}[{self._pick('0', '1', '2', of('int'))}]",
        ]
        return self._rng.choice(forms)()

    def _string(self, depth: int) -> str:
        text = self._of("string", depth)
        changed = (f"{text}.lowerAscii()", f"{text}.upperAscii()", f"({text} + {self._literal('string')})")
        return self._pick(*changed, text, "device.driver")


def _create_probe(api: Api, name: str, expression: str) -> bool:
    request = {"name": "r", "exactly": {"deviceClassName": "any", "selectors": selectors(expression)}}
    try:
        api.create(resource_claim(name, NAMESPACE, {"requests": [request]}))
    except ApiError as error:
        if error.status != 422:
            raise
        return False
    spec = objects.pod_spec("100m", resourceClaims=[{"name": "c", "resourceClaimName": name}])
    api.create(objects.pod(name, NAMESPACE, spec))
    return True


def populate(api: Api, seed: int, probes: int) -> None:
    rng = random.Random(seed)
    api.create(device_class("any"))
    for name in (f"node-{i}" for i in range(NODES)):
        api.create(objects.node(name, {"cpu": "8", "memory": "16Gi", "pods": "110"}))
        api.create(resource_slice(name, GPU_DRIVER, name, [_device(rng)], nodeName=name))
    maker = ExpressionMaker(rng)
    wanted = [f"probe-{i}" for i in range(probes)]
    # The API server refuses a few for their types or their cost, and others take their place.
    with ThreadPoolExecutor(4) as pool:
        while wanted:
            made = pool.map(lambda name, text: _create_probe(api, name, text), wanted, [maker.make() for _ in wanted])
            refused = [name for name, created in zip(wanted, made, strict=True) if not created]
            if len(refused) > max(10, len(wanted) / 2):
                raise RuntimeError(f"the API server refuses {len(refused)} of {len(wanted)} expressions")
            wanted = refused
