import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_manual_lists_every_setting_and_no_other():
    sources = [path for name in ("cbirsite", "engine") for path in (ROOT / name).rglob("*.py")]
    code = "".join(path.read_text() for path in sources)
    settings = set(re.findall(r'(?:env\.\w+\("|"CBIR_)([A-Z3_]+)"', code))

    manual = (ROOT / "docs/deployment.md").read_text()

    assert set(re.findall(r"CBIR_([A-Z3_]+)\b", manual)) == settings
