from typing import Any

from ninja import Field, Router, Schema

from engine.methods.registry import presets
from engine.studies.registry import STUDIES
from engine.studies.study import Study
from retrieval.accounts.requests import SignedInRequest
from retrieval.api.common import paged

router = Router(tags=["Methods"])


class MethodOut(Schema):
    name: str
    summary: str
    why_unavailable: str | None
    settings: dict[str, Any] = Field(description="The preset's value of each parameter.")
    parameters: dict[str, Any] = Field(description="A JSON Schema of the parameters.")


class StudyOut(Schema):
    name: str
    title: str
    summary: str


@router.get("/methods", response=list[MethodOut])
@paged
def list_methods(request: SignedInRequest) -> list[dict[str, Any]]:
    """Every preset, including those of installed plug-ins."""
    return [
        {
            "name": name,
            "summary": preset.summary,
            "why_unavailable": method.why_unavailable(),
            "settings": method.parameter_model(**preset.settings).model_dump(mode="json"),
            "parameters": method.parameter_model.model_json_schema(),
        }
        for name, (method, preset) in presets().items()
    ]


@router.get("/studies", response=list[StudyOut])
@paged
def list_studies(request: SignedInRequest) -> list[Study]:
    """Ready-made experiments, such as those of the papers."""
    return list(STUDIES.values())
