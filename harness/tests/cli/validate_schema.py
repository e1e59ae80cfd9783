"""Prints the case files that a JSON Schema refuses. Arguments: the schema, then folders of case files."""

import json
import re
import sys
from pathlib import Path

import yaml
from jsonschema import Draft7Validator


class Loader(yaml.SafeLoader):
    """Reads `1e-3` as a number, as YAML 1.2 and editors do."""


Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?[0-9.]+[eE][-+]?[0-9]+$"), "-+.0123456789")


def main() -> None:
    schema = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    Draft7Validator.check_schema(schema)
    validator = Draft7Validator(schema)
    files = [path for folder in sys.argv[2:] for path in sorted(Path(folder).rglob("*.yaml"))]
    files = [path for path in files if path.parent.name not in ("expectations", "profiles")]
    if not files:
        sys.exit("there are no case files")
    for path in files:
        error = next(validator.iter_errors(yaml.load(path.read_text(encoding="utf-8"), Loader)), None)
        if error:
            print(f"{path.name}: {error.json_path}")


if __name__ == "__main__":
    main()
