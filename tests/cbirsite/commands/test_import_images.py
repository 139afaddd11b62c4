import json

from tests.support.intake import photo, write_folder


def test_a_folder_is_imported_once_and_a_failure_leaves_no_collection(site, tmp_path):
    files = {"cat/1.jpg": photo(0), "dog/1.jpg": photo(1), "dog/\x1b[2J.jpg": b""}
    folder = write_folder(tmp_path / "pets", files)
    site.python("from django.contrib.auth.models import User; User.objects.create_user('ada')")

    first = site.cbir("import", folder)
    assert "pets: 2 added, 0 duplicates, 0 ignored, 1 refused." in first.stdout, first.stderr
    assert "\x1b" not in first.stdout
    again = json.loads(site.cbir("import", folder, "--json").stdout)
    assert (again["added"], len(again["duplicates"])) == (0, 2)

    failed = site.cbir("import", write_folder(tmp_path / "notes", {"a.txt": b"no picture"}))
    assert (failed.returncode, "Nothing was imported" in failed.stderr) == (2, True)
    names = "result = [collection.name for collection in User.objects.get().collections.all()]"
    assert site.python(names) == ["pets"]
