"""What the routers share: strict input, paging and files."""

from typing import Annotated, TypeAlias

from ninja import Field, Schema
from ninja.pagination import LimitOffsetPagination, paginate
from pydantic import BaseModel, ConfigDict

Id: TypeAlias = Annotated[int, Field(ge=1, le=2**53)]


class Input(BaseModel):
    """A misspelt key is an error, not a silent default."""

    model_config = ConfigDict(extra="forbid")


class Paging(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(100, ge=1, le=1000)
        offset: int = Field(0, ge=0, le=10**9)


paged = paginate(Paging, max_limit=1000)


def file_response(content_type: str = "*/*") -> dict:
    """The `openapi_extra` of an operation that answers with a file."""
    content = {content_type: {"schema": {"type": "string", "format": "binary"}}}
    return {"responses": {200: {"description": "The file", "content": content}}}
