"""The base of the stored models that have renamed fields."""

from pydantic import BaseModel, ConfigDict


class Aliased(BaseModel):
    """A model whose fields go by their names in code, and by their aliases in JSON."""

    model_config = ConfigDict(
        validate_by_name=True, serialize_by_alias=True, ser_json_bytes="base64", val_json_bytes="base64"
    )
