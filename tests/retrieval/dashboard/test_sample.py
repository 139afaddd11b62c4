from django.urls import reverse

from retrieval.collections.models import Collection
from retrieval.dashboard.sample import TOY
from retrieval.dashboard.sample_photos import write_sample
from retrieval.experiments.models import Experiment


def test_the_sample_is_the_same_every_time_and_needs_no_download(
    sample_folder, tmp_path, monkeypatch
):
    monkeypatch.setattr("socket.socket", None)
    write_sample(tmp_path)

    def contents(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.glob("*/*")}

    assert contents(tmp_path) == contents(sample_folder)
    assert len(set(contents(tmp_path).values())) == 96


def test_one_click_gives_a_finished_experiment_that_says_it_is_a_toy(client, owner, run_jobs):
    client.force_login(owner)
    url = reverse("dashboard:sample")
    for _ in range(2):  # an impatient second click makes no second sample
        assert "<progress" in client.post(url, follow=True).text
    run_jobs()

    experiment, collection = Experiment.objects.get(), Collection.objects.get()
    assert TOY in client.get(url, follow=True).text
    assert "CC0" in client.get(collection.get_absolute_url()).text
    scores = dict(experiment.runs.values_list("name", "precision"))
    assert min(scores["shapes-55"], scores["centroids-55"]) > 0.5 > scores["random"]
