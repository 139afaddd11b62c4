from django.urls import path

from retrieval.results import files
from retrieval.results.pages import PAGES
from retrieval.results.viewing import admit_members, mount_for_members

app_name = "results"
urlpatterns = [
    *mount_for_members(PAGES),
    # This starts a job, so it is not among the pages that a share link opens.
    path("experiments/<int:pk>/results/prepare/", admit_members(files.prepare), name="prepare"),
]
