from django.urls import path

from retrieval.dashboard import views

app_name = "dashboard"
urlpatterns = [
    path("", views.home, name="home"),
    path("activity/", views.activity, name="activity"),
    path("sample/", views.sample, name="sample"),
]
