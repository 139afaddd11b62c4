"""The views that members and holders of a share link both get."""

from retrieval.results import files, images, mistakes, overview, queries
from retrieval.results.viewing import Page

PAGES: list[Page] = [
    ("", overview.overview, "overview"),
    ("classes/", overview.classes, "classes"),
    ("tests/", overview.tests, "tests"),
    ("paper/", overview.paper, "paper"),
    ("definitions/", overview.definitions, "definitions"),
    ("queries/", queries.queries, "queries"),
    ("queries/<int:position>/", queries.query, "query"),
    ("confusion/", mistakes.confusion, "confusion"),
    ("confusion/<int:asked>/<int:found>/", mistakes.pairs, "pairs"),
    ("mislabelled/", mistakes.mislabelled, "mislabelled"),
    ("exports/", files.listing, "exports"),
    ("exports/<str:name>", files.download, "download"),
    ("plots/<str:name>.svg", files.plot, "plot"),
    ("images/<int:position>/thumbnail", images.thumbnail, "thumbnail"),
    ("images/<int:position>/preview", images.preview, "preview"),
]
