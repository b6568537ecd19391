"""Checks the JSON schema of an automation's result."""

import json
from typing import Any

Schema = dict[str, Any]


def check_schema(given: object) -> Schema:
    """Takes a TOML table or JSON text. The result is strict, as the API needs it to promise a match."""
    # Imported here, because most configs have no schema and every command reads the config.
    from jsonschema import Draft202012Validator, SchemaError

    try:
        schema = json.loads(given if isinstance(given, str) else json.dumps(given))
        Draft202012Validator.check_schema(schema)
    except (ValueError, TypeError) as error:
        raise ValueError(f"it is not JSON: {error}") from None
    except SchemaError as error:
        raise ValueError(f"it is not a JSON schema: at {error.json_path}, {error.message}") from None
    if not isinstance(schema, dict) or schema.get("type") != "object" or not schema.get("properties"):
        raise ValueError('give it type = "object" and the result\'s fields as its properties')
    _close(schema)
    return schema


def _close(schema: object) -> None:
    if isinstance(schema, dict):
        if "properties" in schema:
            schema.update(required=list(schema["properties"]), additionalProperties=False)
        named = (*schema.get("properties", {}).values(), *schema.get("$defs", {}).values())
        for child in (*named, *schema.get("anyOf", ()), schema.get("items")):
            _close(child)
