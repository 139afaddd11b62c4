from django.urls import path

from retrieval.search import views

app_name = "search"
urlpatterns = [
    path("", views.home, name="home"),
    path("<int:pk>/", views.collection_search, name="collection"),
    path("<int:pk>/results.csv", views.export, name="export"),
    path("<int:pk>/upload/", views.upload, name="upload"),
    path("queries/<slug:key>.jpg", views.query_picture, name="query_picture"),
]
