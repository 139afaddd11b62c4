from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from engine.images.dataset import Dataset
from engine.studies import published
from engine.studies.replication import Replication
from tests.support.evaluation import dataset_of, item, read_swatch, report_of

SKILLS = {"centroids-mdl": 1, "shapes-mdl": 1.2, "centroids-55": 1.1, "shapes-55": 2}
WANG_FOLDERS = "Africa beaches monuments bus dinosaurs elephants flowers horses mountains food"
CALTECH_FOLDERS = "airplanes_side cars_brad faces leaves motorbikes_side"


@pytest.mark.parametrize("source", [published.WANG, published.CALTECH6])
def test_the_published_classes_average_to_the_published_totals(source):
    assert np.mean(list(source.classes.values()), axis=0) == pytest.approx(
        source.overall, abs=0.006
    )


@pytest.mark.parametrize(
    ("folders", "name"), [(WANG_FOLDERS, "WANG"), (CALTECH_FOLDERS, "Caltech6")]
)
def test_the_papers_collections_are_recognised_only_when_whole(folders, name):
    assert published.recognise(dataset_of(dict.fromkeys(folders.split(), 100)))[0].name == name
    assert published.recognise(dataset_of(dict.fromkeys(folders.split(), 50))) is None


def test_wang_is_recognised_by_its_file_numbers():
    flat = Dataset(item(n, str(n // 100), path=f"image.orig/{n}.jpg") for n in range(1000))
    assert published.recognise(flat)[1]["4"] == "Dinosaurs"
    assert (
        published.recognise(Dataset(replace(i, label=str(int(i.sha256, 16) % 10)) for i in flat))
        is None
    )


def test_published_figures_stand_beside_the_measured_ones():
    report = report_of(SKILLS, dict.fromkeys(WANG_FOLDERS.split(), 100))
    _, table_3, table_4 = Replication(report).sheets()
    assert [cell.text for cell in table_3.header][1:3] == ["Centroids", "published"]
    measured = [f"{mean:.3f}" for mean in report.class_means[2:, 0]]
    texts = [cell.text for cell in table_3.rows[0]]
    assert texts == ["Africa", measured[0], "0.63", measured[1], "0.85"]
    assert [row[4].mark for row in table_3.rows[:2]] == ["▲", ""]
    assert [row[2].text for row in table_4.rows] == ["measured here"] + ["published"] * 7


def test_other_collections_get_the_papers_test_and_no_published_figures():
    report = report_of(SKILLS)
    replication = Replication(report)
    assert "published" not in str(replication.sheets()).lower()
    cats = report.scores[:2, report.trial.class_rows["cats"]]
    expected = stats.ttest_ind(*cats, equal_var=False).pvalue
    assert replication.adaptive.report.class_comparisons[0].adjusted_p == pytest.approx(expected)
    assert [plot.name for plot in replication.plots(read_swatch)] == [
        *("figure-5", "figure-6", "figure-8")
    ]
