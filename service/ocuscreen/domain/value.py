"""What every stored or exchanged record is made from."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field


class Value(BaseModel):
    """The base of every record.

    Frozen, and strict about names: a misspelt field must not be dropped in silence.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
    )


Share = Annotated[float, Field(ge=0, le=1)]
