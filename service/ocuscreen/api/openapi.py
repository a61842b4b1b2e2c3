"""Prints `openapi.yaml`. Run by `make openapi`."""

import yaml

from ocuscreen.api.app import routes


def document() -> str:
    return str(yaml.safe_dump(routes().openapi(), sort_keys=False, allow_unicode=True))


if __name__ == "__main__":
    print(document(), end="")
