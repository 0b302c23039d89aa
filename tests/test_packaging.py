"""Installed away from the checkout, the command and the API find their SQL and their templates."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT, SALES, needs


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *map(str, arguments), "--quiet", "--no-deps"], check=True)


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_works(way):
    if way == "wheel":
        pip("wheel", ROOT, "--wheel-dir", "dist")
    else:
        needs((ROOT / ".git").exists(), "a git checkout")
    pip("install", next(Path("dist").glob("*.whl")) if way == "wheel" else f"git+{ROOT.as_uri()}", "--target", "site")
    site = Path("site").absolute()
    options = {"env": {**os.environ, "PYTHONPATH": str(site)}, "text": True}
    for arguments in (["rules", SALES, "--basket", "basket", "--item", "product", "--max-length", "2"], ["report"]):
        subprocess.run([site / "bin/basketry", *arguments], check=True, **options)
    script = "import pipeline, pipeline.statements as s; print(s.DIRECTORY, len(pipeline.sql('FROM items')))"
    assert subprocess.check_output([sys.executable, "-c", script], **options).strip() == f"{site / 'pipeline/_sql'} 42"
    assert "Coffee filters" in Path("report.html").read_text()
    assert (site / "pipeline/py.typed").exists()
