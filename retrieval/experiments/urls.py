from django.urls import include, path

from retrieval.experiments.views import designing, leaderboards, managing, studies

app_name = "experiments"

on_a_collection = [
    path("new/", designing.design, name="design"),
    path("new/estimate/", designing.estimate, name="estimate"),
    path("new/upload/", designing.upload, name="upload"),
    path("new/study/", studies.launch, name="study"),
    path("new/study/estimate/", studies.estimate, name="study_estimate"),
    path("runs/", leaderboards.runs, name="runs"),
    path("runs/combine/", leaderboards.combine, name="combine"),
]
urlpatterns = [
    path("", managing.experiments, name="list"),
    path("new/", designing.choose_collection, name="new"),
    path("parameters/<path:preset>/", designing.parameters, name="parameters"),
    path("on/<int:pk>/", include(on_a_collection)),
    path("<int:pk>/", managing.detail, name="detail"),
    path("<int:pk>/edit/", managing.edit, name="edit"),
    path("<int:pk>/delete/", managing.delete, name="delete"),
]
