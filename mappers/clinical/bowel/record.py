"""All that a chart says of the bowel, gathered with one question for each type of resource."""

from collections.abc import Iterable
from itertools import chain
from operator import attrgetter

from mappers.chart import Chart
from mappers.clinical.care import Care, Purpose
from mappers.dates import YEAR
from mappers.fact import NOTHING, Fact, Found, in_order
from mappers.terminology.codes import NONE, includes

ADULT = 18
REPORT_KINDS = ("colonoscopy", "colorectal-pathology")

FIT = ("fit_qualitative", "fit_quantitative")
TESTS = ("stool_blood_test_guaiac_or_unspecified", *FIT, "stool_dna_fit")
RESULTS = ("stool_blood_positive", "stool_blood_negative", "stool_blood_unusable", "stool_abnormal_unspecified")
EXAMINATIONS = ("colonoscopy", "sigmoidoscopy", "ct_colonography")
CANCER = ("colorectal_cancer", "colorectal_cancer_history")
POLYPS = ("polyp", "adenoma")
SYNDROMES = ("lynch_syndrome", "fap", "polyposis_other", "inherited_colorectal_risk")
COLECTOMY = ("total_colectomy", "total_colectomy_history")
REFERRALS = ("referral_colorectal", "referral_colorectal_urgent", "referral_any")
RED_FLAGS = (
    "rectal_bleeding", "abdominal_mass", "change_in_bowel_habit", "abdominal_pain", "weight_loss",
    "iron_deficiency_anaemia", "rectal_mass", "anal_ulceration", "abnormal_rectal_examination",
)  # fmt: skip

_NOTED = (*RESULTS, *RED_FLAGS, "sigmoidoscopy_abnormal")
_DIAGNOSED = (
    *_NOTED, *CANCER, *POLYPS, *SYNDROMES, *COLECTOMY,
    "ibd", "ibs", "anaemia_unspecified", "bowel_imaging_abnormal", "distant_metastasis",
)  # fmt: skip
BOWEL = Purpose(
    "colorectal",
    (*_DIAGNOSED, "constipation", "diarrhoea", "family_history_colorectal"),
    r"colo|rect|bowel|sigmoid|\bca?ec[au]|stool|fa?ecal|\bfit\b|fobt|guaiac|ana?emia|polyp|adenoma|lynch|colitis|crohn"
    r"|endoscop|screening",
)


class BowelRecord:
    def __init__(self, chart: Chart, *, stool_tests: bool = True) -> None:
        self.chart, self.care = chart, Care(chart, BOWEL)
        tests = TESTS if stool_tests else ()
        observed = chart.observations(*tests, *_NOTED, held_in=("labs", "findings") if tests else ("findings",))
        answers = (
            chart.conditions(*_DIAGNOSED),
            observed.where(lambda fact: not fact.is_a(*RED_FLAGS) or fact.affirms),
            chart.reports(*tests, *CANCER, *POLYPS),
            chart.procedures(*tests, *COLECTOMY),
            *map(self.care.attempted, EXAMINATIONS),
        )
        self.complete = all(map(attrgetter("complete"), answers))
        self.facts = self.found(chain(*answers))
        self.reports = chart.read(*REPORT_KINDS)
        self._concepts = NONE.union(*{fact.concepts for fact in self.facts})
        self._none = self.found(())

    def of(self, *concepts: str) -> Found:
        if not includes(self._concepts, concepts):
            return self._none
        return self.facts.where(lambda fact: not fact.concepts.isdisjoint(concepts))

    def found(self, facts: Iterable[Fact]) -> Found:
        each_once = list(dict.fromkeys(facts))
        return Found(in_order(each_once), self.complete) if each_once or not self.complete else NOTHING

    def metastases(self) -> Found:
        """A visit's diagnosis is never closed, so one with no status counts for three years."""
        today = self.chart.as_of
        found = self.of("distant_metastasis").active(today)
        return found.where(lambda fact: fact.clinical_status) | found.possibly_since(today - 3 * YEAR)

    def stating(self, *names: str) -> Found:
        """The findings of these names that reports state to be present."""
        findings = (report.finding(name) for report in self.reports for name in names)
        return self.found(finding for finding in findings if finding and finding.stated)
