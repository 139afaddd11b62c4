"""Listing experiments, following one, and renaming or deleting it."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from engine.errors import InputError
from engine.studies import cluster_shapes
from engine.text import counted
from retrieval.collections.curation import what_goes_with
from retrieval.collections.views.access import collection_frame, numbers, visible
from retrieval.experiments.editing import delete_experiment, describe_experiment
from retrieval.experiments.forms.describing import DescriptionForm
from retrieval.experiments.models import Experiment, ExperimentQuerySet, Run

PAGE_SIZE = 30


@require_safe
def experiments(request: HttpRequest) -> HttpResponse:
    if asked := numbers(request.GET.getlist("collection")):
        collection = visible(request, asked[0])
        context = collection_frame(request, collection, "experiments")
        context |= _listing(request, Experiment.objects.of([collection]))
        return render(request, "experiments/of_collection.html", context)
    context = _listing(request, Experiment.objects.visible_to(request.user))
    return render(request, "experiments/list.html", context)


@require_safe
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    experiment = get_object_or_404(Experiment.objects.visible_to(request.user), pk=pk)
    if experiment.is_finished:
        of_the_paper = experiment.study == cluster_shapes.STUDY.name
        return redirect("results:paper" if of_the_paper else "results:overview", pk)
    return render(request, "experiments/detail.html", {"experiment": experiment})


def edit(request: HttpRequest, pk: int) -> HttpResponse:
    experiment = get_object_or_404(Experiment.objects.editable_by(request.user), pk=pk)
    initial = {"name": experiment.name, "notes": experiment.notes}
    form = DescriptionForm(request.POST or None, initial=initial)
    if form.is_valid():
        try:
            describe_experiment(experiment, **form.cleaned_data)
            return redirect(experiment)
        except InputError as error:
            form.add_error(None, str(error))
    return render(request, "experiments/edit.html", {"experiment": experiment, "form": form})


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    experiment = get_object_or_404(Experiment.objects.editable_by(request.user), pk=pk)
    if request.method == "POST":
        delete_experiment(experiment)
        messages.success(request, f"Deleted “{experiment.name}”.")
        return redirect("experiments:list")
    others = [
        counted(count, str(model._meta.verbose_name), str(model._meta.verbose_name_plural))
        for model, count in what_goes_with(experiment).items()
        if model not in (Experiment, Run)
    ]
    return render(request, "experiments/delete.html", {"experiment": experiment, "others": others})


def _listing(request: HttpRequest, listed: ExperimentQuerySet) -> dict[str, Any]:
    page = Paginator(listed.prefetch_related("runs"), PAGE_SIZE).get_page(request.GET.get("page"))
    return {"page": page, "any_active": any(one.job and one.job.is_active for one in page)}
