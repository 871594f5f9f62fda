"""Which kinds of report a title or code may stand for. Only those reports are fetched and read, so it errs widely."""

import re

TEXT = "text."  # before a kind of report, as a concept under which a report is filed
PATHOLOGY = ("breast-pathology", "breast-metastasis", "thyroid-pathology", "colorectal-pathology")
BREAST_IMAGING = ("mammography", "breast-imaging")
ORGAN_KINDS = (*PATHOLOGY, *BREAST_IMAGING, "thyroid-ultrasound", "thyroid-cytology", "colonoscopy", "radioiodine")
EVERY_KIND = (*ORGAN_KINDS, "body-imaging")
BONE_SCAN = r"bone (scan|scinti|imaging|views)|\b(nm|isotope) bone"

# What was done, if a report is of this kind.
PROCEDURES = {
    "colonoscopy": "colonoscopy",
    "mammography": "mammography",
    "thyroid-ultrasound": "thyroid_ultrasound",
    "thyroid-cytology": "thyroid_fna",
}
_BY_CONCEPT = {
    "pathology_report": (*PATHOLOGY, "thyroid-cytology"),
    "cytology_report": ("thyroid-cytology", "breast-pathology", "breast-metastasis"),
    "colonoscopy": ("colonoscopy", "colorectal-pathology"),
    "mammography": BREAST_IMAGING,
    "breast_ultrasound": BREAST_IMAGING,
    "breast_mri": BREAST_IMAGING,
    "breast_biopsy": ("breast-pathology",),
    "thyroid_ultrasound": ("thyroid-ultrasound",),
    "neck_ultrasound": ("thyroid-ultrasound",),
    "thyroid_fna": ("thyroid-cytology",),
    "radioiodine_therapy": ("radioiodine",),
}
_SAYS_NOTHING = (
    r"^[\W\d]*((external|outside|scanned|scan on|diagnostic|radiology|imaging|procedure|ultrasound|study|report"
    r"|results?|records?|document|narrative|unknown|addendum|final)[\W\d]*)*$"
)
_BY_WORDS = {
    r"patholog|\bpath\b|histo(?!ry|plas|compat)|biops|\bbx\b|tissue exam|surgical specimen|synoptic|ectomy|excision": (
        *PATHOLOGY,
        "thyroid-cytology",
    ),
    r"cytolog|cytopath|\bfnac?\b|needle aspir|bethesda|afirma|thyroseq|thygen|thyramir": ("thyroid-cytology",),
    r"^(?!.*thyr).*(cytolog|cytopath|\bfnac?\b|needle aspir)": ("breast-pathology", "breast-metastasis"),
    r"colonoscop|endoscopy|lower gi|\bgi procedure": ("colonoscopy", "colorectal-pathology"),
    r"mammo|\bmam\b|\bmg\b|^mm\b|\bdbt\b|\btomo\b|breast|tomosynth|bi-?rads": (*BREAST_IMAGING, "breast-pathology"),
    r"ti-?rads|^(?=.*(thyroid|neck))(?=.*(\bus\b|\buss\b|u/s|ultra|sono|echo|scan))": ("thyroid-ultrasound",),
    r"(?<!\d)131(?!\d)|radio.?(active )?iodine|\brai\b|\bnm thyroid|post.?(therapy|ablation) scan": ("radioiodine",),
    r"\b(ct|ctp?a|ldct|hrct|cat scan|mri?|mrcp|pet)\b|computed tomo|magnetic res|positron": ("body-imaging",),
    BONE_SCAN: ("body-imaging",),
    r"\b(case report|surgical case|final diagnosis|ap report)\b": (*PATHOLOGY, "thyroid-cytology"),
    _SAYS_NOTHING: ORGAN_KINDS,
}
_ANOTHER_TEST = r"\b(pap|cervical cyto|gyn\w* cyto|smear|urine|skin|consent|instruction|education)\b"
_ANOTHER_ORGAN = r"\b(marrow|prostate)\b"  # only its scans are read


def likely_kinds(title: str, concepts: frozenset[str]) -> set[str]:
    """As concepts to file the report under."""
    words = title[:200].lower()
    kinds = {kind for concept in concepts for kind in _BY_CONCEPT.get(concept, ())}
    if words or not kinds:
        kinds.update(kind for pattern, own in _BY_WORDS.items() if re.search(pattern, words) for kind in own)
    if not re.search("non-?gyn|breast|thyroid|colon", words):
        if re.search(_ANOTHER_TEST, words):
            return set()
        if re.search(_ANOTHER_ORGAN, words):
            kinds &= {"body-imaging"}
    return {TEXT + kind for kind in kinds}


def says_nothing(title: str) -> bool:
    """Such as "Scanned document", which may be of any kind."""
    return bool(re.search(_SAYS_NOTHING, title.lower()))
