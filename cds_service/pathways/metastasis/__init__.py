"""A distant metastasis that no cancer team has taken up."""

from cds_service.pathways.metastasis.options import Options
from cds_service.pathways.metastasis.rules import REFERRAL, SUSPECTED
from cds_service.pathways.metastasis.verdict import advise
from cds_service.pathways.pathway import Pathway
from mappers import metastasis as mapper
from models.model import Guideline

PATHWAY = Pathway(
    model=Guideline(
        id="metastasis",
        title="Distant metastasis",
        population="People with a diagnosed or suspected metastasis that is not from a breast or thyroid cancer",
        outcome="Referral to oncology, where no cancer team has taken it up",
        citation="oncocds's own rule for open findings",
    ),
    options=Options,
    findings=mapper.FINDINGS,
    applies=mapper.applies,
    not_applicable="The chart shows no distant metastasis, and no cancer but of the breast or thyroid.",
    queries=lambda setup: mapper.QUERIES,
    report_kinds=mapper.REPORT_KINDS,
    derive=lambda chart, setup: mapper.derive(chart),
    advise=advise,
    rules=(REFERRAL, SUSPECTED),
    enterable=("suspected_spread", "oncology_care"),
)
