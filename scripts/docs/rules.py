"""The built-in rules."""

from agentwake.detect.rules import load_rules


def render() -> str:
    lines = ["| Rule | Level | Raised when | OWASP | ATLAS |", "|---|---|---|---|---|"]
    for rule in load_rules().rules.values():
        if rule.reports:
            owasp, atlas = (
                ", ".join(tag.removeprefix(kind).upper() for tag in rule.tags if kind in tag)
                for kind in ("owasp.", "atlas.aml.")
            )
            lines.append(
                f"| `{rule.name}` | {rule.level} | {rule.description} | {owasp} | {atlas} |"
            )
    return "\n".join(lines)
