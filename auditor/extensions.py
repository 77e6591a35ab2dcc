"""Finding the rules and the estimators, each of which is a file, without importing any."""

import os
from collections.abc import Collection, Sequence


def names_in_package(package_file: str, *, order: Sequence[str], ignore: Collection[str] = ()) -> tuple[str, ...]:
    """The package's modules, with hyphens for underscores: first those in `order`, then the others alphabetically."""
    files = os.listdir(os.path.dirname(package_file))
    stems = (file.removesuffix(".py") for file in files if file.endswith(".py"))
    found = {stem.replace("_", "-") for stem in stems if stem.isidentifier() and not stem.startswith("_")}
    return (*order, *sorted(found.difference(order, ignore)))
