"""Send a test notice."""

from collections.abc import Sequence

from pydantic import SecretStr

from fusion_center.alerts.targets import targets
from shared.errors import InputError

TEST = "Alerts from this hub will arrive like this. Nothing is wrong."


def notify(urls: Sequence[SecretStr]) -> dict[str, bool]:
    """Whether it went through, for each target by name."""
    if not urls:
        raise InputError('there is nobody to tell: give --to URL, or a --config with notices = ["URL"]')
    return {target.name: target.send("Lamella: test notice", TEST) for target in targets(urls)}
