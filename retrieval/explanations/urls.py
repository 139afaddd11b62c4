from django.urls import path

from retrieval.explanations.pages import PAGES
from retrieval.explanations.search_match import search_match
from retrieval.results.viewing import mount_for_members

app_name = "explanations"
urlpatterns = [
    *mount_for_members(PAGES),
    path("search/<int:pk>/why/<int:image_id>/", search_match, name="search_match"),
]
