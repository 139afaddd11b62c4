"""What the routers share: strict input, paging and files."""

import json
import re
from typing import Annotated, Self, TypeAlias

from ninja import Field, Schema
from ninja.pagination import LimitOffsetPagination, paginate
from pydantic import BaseModel, ConfigDict, model_validator

Id: TypeAlias = Annotated[int, Field(ge=1, le=2**53)]


class Input(BaseModel):
    """A misspelt key is an error, not a silent default."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="after")
    def _refuse_what_is_not_text(self) -> Self:
        """JSON can spell characters that a database cannot store."""
        spelled = json.dumps(self.model_dump(), ensure_ascii=False).replace(r"\\", "")
        if re.search(r"\\u0000|[\ud800-\udfff]", spelled):
            raise ValueError("text cannot hold a null character or half a surrogate pair")
        return self


class Paging(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(100, ge=1, le=1000)
        offset: int = Field(0, ge=0, le=10**9)


paged = paginate(Paging, max_limit=1000)


def file_response(content_type: str = "*/*") -> dict:
    """The `openapi_extra` of an operation that answers with a file."""
    content = {content_type: {"schema": {"type": "string", "format": "binary"}}}
    return {"responses": {200: {"description": "The file", "content": content}}}
