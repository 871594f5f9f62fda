"""Invented, model-labelled charts with several nodules, local codes and years of follow-up."""

from base64 import b64encode

import pytest

from tests.charts import assessed, condition, order, patient, procedure, resource, text_report


def scan(on, findings, impression, history="Thyroid nodules."):
    text = (
        f"EXAM: US THYROID\nCLINICAL HISTORY: {history}\nTECHNIQUE: Grayscale and color Doppler imaging.\n\nFINDINGS:\n"
        "Right lobe: 5.1 x 2.0 x 1.9 cm. Left lobe: 4.8 x 1.8 x 1.7 cm. Isthmus: 0.3 cm.\n"
        f"{findings}\nNo abnormal cervical lymph nodes.\n\nIMPRESSION:\n{impression}"
    )
    return text_report("US SOFT TISSUE HEAD NECK THYROID", on, text)


def template(number, place, size, level):
    return (
        f"Nodule #{number}:\nLocation: {place}\nSize: {size} cm\nComposition: Solid or almost completely solid (2)\n"
        f"ACR TI-RADS risk category: TR{level}\n"
    )


def aspirate(*specimens):
    results = (
        f"{label}. Thyroid, {site}, ultrasound-guided fine needle aspiration:\n   {result}"
        for label, (site, result) in zip("ABC", specimens, strict=False)
    )
    return "CYTOPATHOLOGY REPORT\n\nFINAL DIAGNOSIS:\n" + "\n".join(results) + "\n\nElectronically signed."


def cytology(on, *specimens, **more):
    return text_report("CYTOLOGY NON-GYN, FNA", on, aspirate(*specimens), **more)


def document(filed, title, text):
    attachment = {"contentType": "text/plain", "data": b64encode(text.encode()).decode()}
    return resource(
        "DocumentReference",
        status="current",
        type={"text": title},
        date=f"{filed}T10:00:00Z",
        content=[{"attachment": attachment}],
    )


def local(name):
    return {"coding": [{"system": "urn:example:procedures", "code": "7"}], "text": name}


def afirma(on, site, result):
    text = f"Afirma Genomic Sequencing Classifier\nNodule: Thyroid, {site}\nAfirma GSC result: {result}"
    return text_report("AFIRMA GSC", on, text)


BENIGN = "Benign (Bethesda category II). Consistent with follicular nodular disease."
ATYPIA = "Atypia of undetermined significance (Bethesda category III)."
TOO_FEW = "Nondiagnostic (Bethesda category I). Scant follicular cells."
NEOPLASM = "Follicular neoplasm (Bethesda category IV)."
TWO_RIGHT = scan(
    "2025-03-04",
    template(1, "Right upper", "1.4 x 1.1 x 1.0", 5) + template(2, "Right lower", "2.2 x 1.6 x 1.5", 4),
    "Nodules 1 and 2 meet the criteria for FNA.",
)
EACH_SIDE = scan(
    "2024-09-12",
    "In the right mid lobe is a 2.3 x 1.7 x 1.5 cm solid hypoechoic nodule, TR4.\n"
    "In the left lower pole is a 1.9 x 1.4 x 1.2 cm solid hypoechoic nodule, TR4.",
    "Bilateral TR4 nodules. FNA of both is recommended.",
)
LEFT_LOBE_OUT = text_report(
    "SURGICAL PATHOLOGY",
    "2024-12-03",
    "FINAL DIAGNOSIS:\nThyroid, left lobe, lobectomy:\n- Follicular adenoma, 1.9 cm.\n- Negative for malignancy.",
)

CHARTS = {
    "a report and its filed copy": (
        [
            TWO_RIGHT,
            cytology("2025-03-25", ("right upper pole", BENIGN)),
            document("2025-03-28", "Cytology report", aspirate(("right upper pole", BENIGN))),
        ],
        {"Biopsy": "2.2 cm"},
    ),
    "the less suspicious of two was sampled": (
        [TWO_RIGHT, cytology("2025-03-25", ("right lower pole nodule", BENIGN))],
        {"Biopsy": "1.4 cm"},
    ),
    "a report for each of two nodules": (
        [TWO_RIGHT, *(cytology("2025-03-25", (f"right {pole}", BENIGN)) for pole in ("superior", "inferior"))],
        {},
    ),
    "a report for each of two numbered nodules": (
        [TWO_RIGHT, *(cytology("2025-03-25", (f"right nodule #{number}", BENIGN)) for number in (1, 2))],
        {},
    ),
    "atypia in one, and later a benign sample of its neighbour": (
        [TWO_RIGHT, cytology("2025-03-25", ("right upper", ATYPIA)), cytology("2025-07-01", ("right lower", BENIGN))],
        {"Atypia": "25 Mar 2025"},
    ),
    "two sampled, and the inconclusive one repeated": (
        [
            TWO_RIGHT,
            cytology("2025-03-25", ("right upper", TOO_FEW), ("right lower", BENIGN)),
            cytology("2025-06-17", ("right upper", BENIGN)),
        ],
        {},
    ),
    "only the bills for two lesions": (
        [EACH_SIDE, procedure("cpt|10005", "2024-10-02"), procedure("cpt|10006", "2024-10-02")],
        {},
    ),
    "a bill and a note for the left alone": (
        [
            EACH_SIDE,
            procedure("cpt|10005", "2024-10-02"),
            procedure(local("US GUIDED THYROID FNA"), "2024-10-02", site={"text": "Left lobe of thyroid"}),
        ],
        {"Biopsy": "2.3 cm"},
    ),
    "a preliminary result that the final one changes": (
        [
            EACH_SIDE,
            cytology("2024-10-02", ("right mid", ATYPIA), ("left lower", BENIGN), status="preliminary"),
            cytology("2024-10-02", ("right mid", BENIGN), ("left lower", BENIGN)),
        ],
        {},
    ),
    "one atypia, filed twice": (
        [
            EACH_SIDE,
            cytology("2024-10-02", ("right mid", ATYPIA), ("left lower", BENIGN)),
            document("2024-10-09", "Pathology report", aspirate(("right mid", ATYPIA), ("left lower", BENIGN))),
        ],
        {"Atypia": "2 Oct 2024"},
    ),
    "a molecular test for each side, one suspicious": (
        [
            EACH_SIDE,
            cytology("2024-10-02", ("right mid", ATYPIA), ("left lower", ATYPIA)),
            afirma("2024-10-16", "right mid", "Suspicious"),
            afirma("2024-10-18", "left lower", "Benign"),
        ],
        {"Molecular": "16 Oct 2024"},
    ),
    "a molecular test clears one, and the other had too few cells": (
        [
            EACH_SIDE,
            cytology("2024-10-02", ("right mid", ATYPIA), ("left lower", TOO_FEW)),
            afirma("2024-10-16", "right mid", "Benign"),
        ],
        {"Nondiagnostic": "2 Oct 2024"},
    ),
    "a molecular test clears the only atypia": (
        [
            EACH_SIDE,
            cytology("2024-10-02", ("right mid", ATYPIA), ("left lower", BENIGN)),
            afirma("2024-10-16", "right mid", "Benign"),
        ],
        {},
    ),
    "a lobectomy with its pathology, and the other side never sampled": (
        [
            EACH_SIDE,
            cytology("2024-10-02", ("left lower", NEOPLASM)),
            procedure(local("LOBECTOMY THYROID LEFT"), "2024-12-03"),
            LEFT_LOBE_OUT,
        ],
        {"Biopsy": "2.3 cm"},
    ),
    "a lobectomy for the neoplasm, and the other side benign": (
        [EACH_SIDE, cytology("2024-10-02", ("right mid", BENIGN), ("left lower", NEOPLASM)), LEFT_LOBE_OUT],
        {},
    ),
    "five years of stable scans": (
        [
            scan(on, template(1, "Left mid", f"{cm} x 0.9 x 0.8", 4), "Stable 1.2 cm left TR4 nodule.")
            for on, cm in (("2019-04-02", 1.2), ("2020-05-11", 1.2), ("2021-04-20", 1.1), ("2024-04-29", 1.2))
        ],
        {},
    ),
    "lost after the second scan": (
        [
            condition("icd10|E04.2", "2022-02-01"),
            scan("2022-02-08", template(1, "Left mid", "1.2 x 0.9 x 0.8", 4), "TR4 nodule. Follow-up in 1 year."),
            scan("2023-02-21", template(1, "Left mid", "1.3 x 0.9 x 0.9", 4), "No significant change."),
        ],
        {"Scan": "1.3 cm"},
    ),
    "grown past the limit, with an order that lapsed": (
        [
            scan("2023-06-05", "Solid hypoechoic left lower pole nodule, 12 x 9 x 8 mm (TR4).", "Follow up in 1 year."),
            scan(
                "2025-08-19",
                "The solid hypoechoic left lower pole nodule now measures 17 x 13 x 11 mm, previously 12 mm (TR4).",
                "Enlarging left nodule, which now meets criteria for FNA.",
            ),
            order(local("US GUIDED THYROID FNA"), "2025-08-25"),
        ],
        {"Biopsy": "Chase"},
    ),
    "a new nodule in the lobe of an old benign one": (
        [
            scan("2020-01-14", "Right lower pole: 2.8 cm solid isoechoic nodule, TR3.", "FNA is recommended."),
            cytology("2020-02-04", ("right lower pole", BENIGN)),
            scan(
                "2026-01-20",
                "Right lower pole: 2.9 cm solid isoechoic nodule, TR3, unchanged.\n"
                "Right upper pole: new 1.3 cm solid hypoechoic nodule with punctate echogenic foci, TR5.",
                "New 1.3 cm right upper pole TR5 nodule. FNA is recommended.",
            ),
        ],
        {"Biopsy": "1.3 cm"},
    ),
    "a benign nodule scanned for years": (
        [
            scan("2021-03-02", "Left mid lobe: 2.1 x 1.5 x 1.4 cm solid hypoechoic nodule, TR4.", "FNA advised."),
            cytology("2021-03-23", ("left", BENIGN)),
            scan(
                "2025-04-08",
                "Left mid lobe: 2.2 x 1.5 x 1.5 cm solid hypoechoic nodule, TR4, previously 2.1 cm.",
                "Stable 2.2 cm left nodule, previously biopsied with benign results.",
                history="Follow-up of a left nodule. Benign FNA in 2021.",
            ),
        ],
        {},
    ),
    "one nodule sampled twice, years apart, and its neighbour never": (
        [TWO_RIGHT, *(cytology(on, ("right upper pole", BENIGN)) for on in ("2025-03-25", "2026-04-14"))],
        {"Biopsy": "2.2 cm"},
    ),
    "two of one size in a lobe, and one sampled": (
        [
            scan(
                "2025-05-06",
                template(1, "Left superior", "1.7 x 1.2 x 1.1", 4) + template(2, "Left inferior", "1.8 x 1.5 x 1.0", 4),
                "Two left TR4 nodules, for which FNA is recommended.",
            ),
            cytology("2025-06-03", ("left inferior", BENIGN)),
        ],
        {"Biopsy": "1.7 cm"},
    ),
    "British, with a Thy1 and then a Thy2": (
        [
            text_report(
                "US Neck",
                "2025-01-15",
                "Clinical details: Neck lump.\nThere is a 24 x 18 mm isoechoic solid nodule in the left lobe with "
                "mixed vascularity (U3). A few small spongiform nodules in the right lobe, up to 6 mm (U2). No "
                "lymphadenopathy.\nConclusion: U3 left thyroid nodule. FNA performed.",
            ),
            text_report("Non-gynae cytology", "2025-01-15", "Specimen: FNA left thyroid.\nBlood only. Thy1."),
            text_report("Non-gynae cytology", "2025-03-12", "Specimen: FNA left thyroid.\nColloid nodule. Thy2."),
        ],
        {},
    ),
    "British, with a Thy3f and a visit long ago": (
        [
            text_report("US Thyroid", "2024-05-15", "31 mm solid nodule in the right lobe, U3. Left lobe normal."),
            text_report("Non-gynae cytology", "2024-06-04", "FNA right thyroid nodule.\nMicrofollicles. Thy3f."),
            resource("Encounter", status="finished", type=[{"text": "Endocrinology"}], period={"start": "2024-07-01"}),
        ],
        {"Neoplasm": "4 Jun 2024"},
    ),
    "a goitre with nothing to follow": (
        [
            condition(local("Multinodular goiter"), "2018-01-01"),
            scan(
                "2023-10-10",
                template(1, "Right mid", "2.4 x 1.8 x 1.3", 2)
                + template(2, "Left lower", "1.1 x 0.8 x 0.7", 3)
                + template(3, "Isthmus", "0.7 x 0.5 x 0.4", 4),
                "Multinodular gland. No nodule meets criteria for FNA or follow-up.",
            ),
        ],
        {},
    ),
    "a later scan of one lobe only": (
        [
            EACH_SIDE,
            cytology("2024-10-02", ("left lower", BENIGN)),
            text_report(
                "US GUIDED THYROID BIOPSY",
                "2024-10-02",
                "Limited ultrasound again shows the 1.9 cm TR4 nodule in the left lower pole. Under ultrasound "
                "guidance, four passes were made with 25-gauge needles.\n"
                "IMPRESSION: Successful FNA of the left nodule.",
            ),
        ],
        {"Biopsy": "2.3 cm"},
    ),
    "an addendum with a classifier's result for each specimen": (
        [
            EACH_SIDE,
            text_report(
                "CYTOLOGY NON-GYN, FNA",
                "2024-10-02",
                aspirate(("right mid", ATYPIA), ("left lower", NEOPLASM))
                + "\n\nADDENDUM:\nAfirma GSC was performed on both specimens.\nSpecimen A: Benign (risk about 4%).\n"
                "Specimen B: Benign (risk about 4%).",
            ),
        ],
        {},
    ),
    "an addendum that tests only the first specimen": (
        [
            EACH_SIDE,
            text_report(
                "CYTOLOGY NON-GYN, FNA",
                "2024-10-02",
                aspirate(("right mid", ATYPIA), ("left lower", NEOPLASM))
                + "\n\nADDENDUM:\nThyroSeq v3, right nodule (part A): Negative.\n"
                "The left sample had too little material for testing.",
            ),
        ],
        {"Neoplasm": "2 Oct 2024"},
    ),
    "a sample kept for a classifier, above a benign specimen": (
        [EACH_SIDE, cytology("2024-10-02", ("right", f"{ATYPIA}\n   Sent for Afirma."), ("left", "Benign."))],
        {"Atypia": "2 Oct 2024"},
    ),
    "a lobectomy known only by its bill": (
        [
            EACH_SIDE,
            cytology("2024-10-02", ("right", ATYPIA), ("left", NEOPLASM)),
            procedure("cpt|60220", "2024-12-03"),
        ],
        {"Atypia": "2 Oct 2024"},
    ),
    "a lobectomy in the history, and the other lobe still followed": (
        [
            procedure(local("HEMITHYROIDECTOMY, RT"), "2017-05-09"),
            text_report(
                "US THYROID",
                "2023-09-05",
                "FINDINGS: The right lobe is surgically absent. In the left lobe there is a 1.2 cm solid hypoechoic "
                "nodule, TI-RADS 4.\nIMPRESSION: Left TR4 nodule. Follow-up ultrasound in one year.",
            ),
        ],
        {"Scan": "1.2 cm"},
    ),
    "the radiologist's addendum repeats the cytology": (
        [
            TWO_RIGHT,
            cytology("2025-03-26", ("right upper pole", BENIGN)),
            text_report(
                "US GUIDED THYROID FNA",
                "2025-03-25",
                "PROCEDURE: Ultrasound-guided FNA of the right upper pole nodule. Four passes were made.\n"
                "IMPRESSION: Successful aspiration.\nADDENDUM: Cytology is benign, Bethesda II.",
            ),
            procedure("cpt|10005", "2025-03-25"),
        ],
        {"Biopsy": "2.2 cm"},
    ),
    "a corrected report raises the category": (
        [
            EACH_SIDE,
            cytology("2024-10-02", ("right", BENIGN), ("left", BENIGN)),
            cytology("2024-10-02", ("right", BENIGN), ("left", NEOPLASM), status="corrected"),
        ],
        {"Neoplasm": "2 Oct 2024"},
    ),
    "an amended report of another biopsy": (
        [
            cytology("2024-10-02", ("left", NEOPLASM), identifier=[{"system": "urn:example:lab", "value": "A"}]),
            cytology(
                "2024-10-07",
                ("left", BENIGN),
                status="amended",
                identifier=[{"system": "urn:example:lab", "value": "B"}],
            ),
        ],
        {"Neoplasm": "2 Oct 2024"},
    ),
    "a preliminary result, and a benign sample two weeks on": (
        [cytology("2024-10-02", ("left", NEOPLASM), status="preliminary"), cytology("2024-10-17", ("left", BENIGN))],
        {"Neoplasm": "2 Oct 2024"},
    ),
    "a neoplasm in each lobe, and one lobectomy with no side": (
        [
            cytology("2024-10-02", ("left", NEOPLASM), ("right", NEOPLASM)),
            procedure("thyroidectomy_partial", "2024-11-01"),
        ],
        {"Neoplasm": "2 Oct 2024"},
    ),
    "the same, with a second lobectomy": (
        [
            cytology("2024-10-02", ("left", NEOPLASM), ("right", NEOPLASM)),
            procedure("thyroidectomy_partial", "2024-11-01"),
            procedure("thyroidectomy_partial", "2025-02-01"),
        ],
        {},
    ),
    "an outside review of the same slides": (
        [
            EACH_SIDE,
            cytology("2024-10-02", ("right", BENIGN), ("left", ATYPIA)),
            document("2024-11-20", "Outside pathology", aspirate(("right", BENIGN), ("left", ATYPIA))),
        ],
        {"Atypia": "2 Oct 2024"},
    ),
    "too few cells twice": (
        [
            EACH_SIDE,
            cytology("2024-10-02", ("right", TOO_FEW), ("left", BENIGN)),
            cytology("2024-11-13", ("right mid lobe", TOO_FEW)),
        ],
        {"Inconclusive": "13 Nov 2024"},
    ),
    "atypia on the right, and a later biopsy of the left done elsewhere": (
        [EACH_SIDE, cytology("2024-10-02", ("right", ATYPIA)), procedure(local("FNA LEFT THYROID"), "2025-02-11")],
        {"Atypia": "2 Oct 2024"},
    ),
    "a repeat that names the pole a little differently": (
        [
            scan("2024-02-06", "Right mid to lower pole: 2.0 cm solid hypoechoic nodule, TR4.", "FNA is advised."),
            cytology("2024-02-27", ("right mid", ATYPIA)),
            cytology("2024-06-04", ("right inferior", BENIGN)),
        ],
        {},
    ),
    "the middle and the lower nodule, with the wrong one repeated": (
        [
            scan(
                "2024-02-06",
                template(1, "Left; Mid", "1.9 x 1.2 x 1.1", 4) + template(2, "Left; Inferior", "2.7 x 2.0 x 1.4", 3),
                "FNA of nodules 1 and 2 is recommended.",
            ),
            cytology("2024-02-27", ("left mid", TOO_FEW)),
            cytology("2024-05-14", ("left inferior", BENIGN)),
        ],
        {"Nondiagnostic": "27 Feb 2024"},
    ),
    "a table of three nodules, with two sampled": (
        [
            scan(
                "2025-01-21",
                "Nodule | Location | Size (cm) | Composition | TI-RADS\n1 | Right upper | 1.2 | Solid | TR5\n"
                "2 | Right lower | 2.0 | Solid | TR4\n3 | Left mid | 1.2 | Solid | TR4",
                "Multinodular thyroid, as in the table.",
            ),
            cytology("2025-02-11", ("right upper", BENIGN), ("right lower", BENIGN)),
        ],
        {"Scan": "1.2 cm TI-RADS 4"},
    ),
    "smears and a cell block of one nodule": (
        [
            TWO_RIGHT,
            cytology("2025-03-25", ("right upper pole (smears)", BENIGN), ("right upper pole (cell block)", BENIGN)),
        ],
        {"Biopsy": "2.2 cm"},
    ),
    "a biopsy named by the nodule's size": (
        [
            scan(
                "2025-01-21",
                "There is a 1.1 cm solid, taller-than-wide nodule in the left lobe (TR5). There is also a 3.0 cm "
                "isoechoic solid nodule in the left lobe (TR3).",
                "Two left nodules that meet the criteria for FNA.",
            ),
            cytology("2025-02-11", ("left 3.0 cm nodule", BENIGN)),
        ],
        {"Biopsy": "1.1 cm"},
    ),
    "a later scan that mentions only the nodule that was sampled": (
        [
            EACH_SIDE,
            cytology("2024-10-02", ("left lower", BENIGN)),
            text_report(
                "US THYROID",
                "2025-10-14",
                "FINDINGS: Left lower pole nodule, 1.9 cm, TR4, previously biopsied and benign. The right mid nodule "
                "measures 2.4 x 1.7 cm and is unchanged.\nIMPRESSION: Stable bilateral nodules.",
            ),
        ],
        {"Biopsy": "TI-RADS 4"},
    ),
    "suspicious cytology, and the wrong lobe's history": (
        [
            procedure(local("Left thyroid lobectomy"), "2012"),
            cytology("2025-11-04", ("right mid", "Suspicious for papillary carcinoma (Bethesda category V).")),
            condition(local("History of partial thyroidectomy"), recordedDate="2025-11-20"),
        ],
        {"Suspicious": "4 Nov 2025"},
    ),
    "the isthmus and a lobe, both benign": (
        [
            scan(
                "2022-08-16",
                template(1, "Isthmus", "1.6 x 1.3 x 0.9", 4) + template(2, "Right inferior", "2.6 x 2.0 x 1.8", 3),
                "FNA of both nodules is recommended.",
            ),
            cytology("2022-09-06", ("isthmus", BENIGN), ("right inferior", BENIGN)),
            scan(
                "2024-09-10",
                template(1, "Isthmus", "1.7 x 1.3 x 1.0", 4) + template(2, "Right mid", "2.7 x 2.1 x 1.8", 3),
                "Stable nodules.",
            ),
        ],
        {},
    ),
    "a benign nodule beside a more suspicious one, scanned again": (
        [
            scan(
                "2022-08-16",
                template(1, "Right upper", "0.7 x 0.6 x 0.5", 5) + template(2, "Left lower", "2.6 x 2.0 x 1.8", 3),
                "FNA of nodule 2. Follow-up of nodule 1.",
            ),
            cytology("2022-09-06", ("left lower", BENIGN)),
            scan(
                "2025-09-09",
                template(1, "Right upper", "0.7 x 0.6 x 0.5", 5) + template(2, "Left lower", "2.7 x 2.1 x 1.8", 4),
                "The left nodule is now hypoechoic.",
            ),
        ],
        {"Biopsy": "2.7 cm"},
    ),
    "a classifier's result as an observation": (
        [
            EACH_SIDE,
            cytology("2024-10-02", ("right", BENIGN), ("left", ATYPIA)),
            resource(
                "Observation",
                status="final",
                code=local("AFIRMA GSC RESULT"),
                effectiveDateTime="2024-10-02",
                valueString="Suspicious",
            ),
        ],
        {"Molecular": "2 Oct 2024"},
    ),
}


@pytest.mark.parametrize("name", CHARTS)
def test_the_cards(name):
    resources, expected = CHARTS[name]
    advice = assessed("thyroid-nodule", patient("1971-04-09"), *resources).advice
    said = {row.topic.removeprefix("nodule"): row.summary for row in advice}
    assert said.keys() == expected.keys(), said
    assert all(words in said[topic] for topic, words in expected.items()), said
