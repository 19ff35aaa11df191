"""One measured figure, beside the peer's and its target."""

from dataclasses import dataclass

HEADING = "| Figure | Plimsoll | Peer | Ratio | Target |\n|---|---|---|---|---|"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.{4 if value >= 100 else 3}g}"


@dataclass
class Figure:
    name: str
    unit: str
    ours: float
    peer: float | None = None
    at_most: float | None = None
    times_less: int | None = None  # Than the peer's.
    peer_gave_up: bool = False  # Its figure is then only what it had used by that time.

    @property
    def ratio(self) -> float | None:
        return self.peer / self.ours if self.peer and self.ours else None

    @property
    def missed(self) -> bool:
        too_close = self.times_less is not None and self.ratio is not None and self.ratio < self.times_less
        return too_close or (self.at_most is not None and self.ours > self.at_most)

    def amount(self, value: float) -> str:
        return f"{number(value)} {self.unit}".strip()

    def row(self) -> str:
        over = "over " if self.peer_gave_up else ""
        peer = "" if self.peer is None else over + self.amount(self.peer)
        ratio = "" if self.ratio is None else over + number(self.ratio)
        targets = [] if self.at_most is None else [f"at most {self.amount(self.at_most)}"]
        targets += [] if self.times_less is None else [f"ratio {self.times_less}"]
        target = "; ".join(targets) + (": **missed**" if self.missed else "")
        return f"| {self.name} | {self.amount(self.ours)} | {peer} | {ratio} | {target} |"
