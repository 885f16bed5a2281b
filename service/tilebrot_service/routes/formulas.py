"""The formulas that have names."""

from fastapi import APIRouter, Request
from pydantic import Field

from tilebrot_gpu.formulas.names import NAMED
from tilebrot_service.http.requests import read_query
from tilebrot_service.schemas.base import Model, Reply

router = APIRouter(tags=["Rendering"])


class Home(Reply):
    re: str
    im: str
    span: str


class NamedFormula(Reply):
    name: str
    words: str = Field(description="The same formula, spelt out")
    home: Home = Field(description="A region that shows the whole set, at power 2")


class Formulas(Reply):
    formulas: list[NamedFormula]


@router.get("/v1/formulas", summary="List the named formulas, the default first")
async def list_formulas(request: Request) -> Formulas:
    read_query(request, Model)
    return Formulas(
        formulas=[
            NamedFormula(name=name, words=words, home=Home(re=re, im=im, span=span))
            for name, (words, (re, im, span)) in NAMED.items()
        ]
    )
