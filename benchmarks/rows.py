from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    target: str = ""
    holds: bool | None = None
    """None for a figure that has no target."""

    def __str__(self) -> str:
        verdict = {True: "holds", False: "**missed**", None: ""}[self.holds]
        return f"| {self.work} | {self.measured} | {self.target} | {verdict} |"


def ratio(work: str, ours: float, peer_name: str, peer: float, most: float) -> Row:
    measured = f"{ours:.2f} s; {peer_name} {peer:.2f} s; ratio {ours / peer:.2f}"
    return Row(work, measured, f"ratio at most {most:g}", ours <= most * peer)
