"""Draws the figures that have a target against the peer, as pairs of bars."""

from html import escape

from bench.figure import Figure

WIDTH, BAR, ROW = 720, 480, 62


def draw(figures: list[Figure]) -> str:
    compared = [(figure, figure.peer) for figure in figures if figure.peer and figure.times_less]
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {ROW * len(compared) + 12}">',
        "<style>text { font: 12px sans-serif } .name { font-weight: bold }</style>",
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for row, (figure, peer) in enumerate(compared):
        top = ROW * row + 20
        parts.append(f'<text x="10" y="{top}" class="name">{escape(figure.name)}</text>')
        bars = [
            ("Plimsoll", figure.ours, "#0b6fa4", ""),
            ("Peer", peer, "#a8a8a8", ", unfinished" * figure.peer_gave_up),
        ]
        for line, (name, value, colour, note) in enumerate(bars):
            y = top + 6 + 17 * line
            length = max(1, round(BAR * value / max(peer, figure.ours)))
            parts.append(f'<text x="10" y="{y + 11}">{name}</text>')
            parts.append(f'<rect x="70" y="{y}" width="{length}" height="14" fill="{colour}"/>')
            parts.append(f'<text x="{76 + length}" y="{y + 11}">{escape(figure.amount(value))}{note}</text>')
    return "\n".join([*parts, "</svg>\n"])
