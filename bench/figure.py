"""One line of the report."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    measure: str
    sayso: str
    beside: str = ""
    result: str = ""
    target: str = ""
    met: bool | None = None
    """None where there is no target."""

    def __str__(self):
        verdict = {True: "met", False: "MISSED", None: ""}[self.met]
        return f"| {' | '.join([self.measure, self.sayso, self.beside, self.result, self.target, verdict])} |"


HEADING = "| Measure | Sayso | Beside | Result | Target | |\n|---|---|---|---|---|---|"


def ms(seconds):
    return f"{seconds * 1000:,.1f} ms" if seconds < 0.1 else f"{seconds * 1000:,.0f} ms"


def s(seconds):
    return f"{seconds:,.2f} s"


def ratio(measure, ours, other, unit, *, most=None, beside="baseline"):
    share = ours / other
    target, met = (f"at most {most:g}×", share <= most) if most else ("", None)
    return Figure(
        measure,
        unit(ours),
        f"{beside}: {unit(other)}",
        f"{share:.2f}×" if share >= 0.01 else f"{share:.3f}×",
        target,
        met,
    )


def later(measure, ours, other, *, most, beside="baseline"):
    more, target = ours - other, f"at most +{most * 1000:g} ms"
    return Figure(measure, ms(ours), f"{beside}: {ms(other)}", f"{more * 1000:+.1f} ms", target, more <= most)


def limit(measure, value, unit, *, most):
    return Figure(measure, unit(value), target=f"at most {unit(most)}" if most else "0", met=value <= most)
