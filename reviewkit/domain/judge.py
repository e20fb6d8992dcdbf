"""What defines a judge."""


def judge_label(name: str, number: int) -> str:
    """How a version is named in every table and chart."""
    return name if number == 1 else f"{name} v{number}"
