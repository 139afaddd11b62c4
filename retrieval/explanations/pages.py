"""The views that members and holders of a share link both get."""

from retrieval.explanations import codebook, result_match
from retrieval.results.viewing import Page

PAGES: list[Page] = [
    ("runs/<int:run>/why/<int:query>/<int:found>/", result_match.match, "match"),
    ("runs/<int:run>/images/<int:position>/", codebook.image, "image"),
    ("runs/<int:run>/<slug:kind>/", codebook.walls, "walls"),
    ("runs/<int:run>/<slug:kind>/<int:number>/", codebook.wall, "wall"),
    ("runs/<int:run>/<slug:kind>/<int:number>/cover.jpg", codebook.cover, "cover"),
]
