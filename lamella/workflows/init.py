"""Start a site from an example."""

from pathlib import Path

from lamella.examples import example_texts
from shared.site_files import write_new


def init_site(folder: Path | str = ".", example: str = "footbridge") -> list[Path]:
    """Write the site files of an `example`, "footbridge" or "sensors-only", into `folder`.

    None of them may exist yet. Returns their paths.

        init_site("bridge")
    """
    texts = example_texts(example)
    write_new(texts, Path(folder))
    return [Path(folder) / name for name in texts]
