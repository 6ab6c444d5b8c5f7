"""Small phrases that messages and pictures share."""


def counted(count: int, noun: str) -> str:
    """As in "1 region" and "12 regions"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def format_share(share: float) -> str:
    return "<1%" if share < 0.005 else f"{share:.0%}"
