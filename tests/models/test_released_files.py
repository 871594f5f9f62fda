"""Parameter files that release 0.1.0 wrote, from simulated cohorts, give the risks that it gave for them."""

import json
from pathlib import Path

import pytest

from cds_service.pathways import PATHWAYS
from cds_service.studies.tables.reader import read_table

FOLDERS = sorted(Path(__file__).with_name("released").iterdir())


@pytest.mark.parametrize("way", ["fitted", "recalibrated"])
@pytest.mark.parametrize("folder", FOLDERS, ids=[folder.name for folder in FOLDERS])
def test_a_released_file_gives_the_same_risks(folder, way):
    model = PATHWAYS[folder.name].model
    scored = model.study.score(
        read_table(folder / "patients.csv", model).table, model.load(folder / f"{way}.json").numbers
    )
    # That integral is in single precision. The release's own risks differ by 3 in ten million between processors.
    tolerance = 2e-6 if folder.name == "radioiodine-response" else 1e-9
    assert scored.risk == pytest.approx(json.loads((folder / "risks.json").read_text())[way], rel=tolerance)
