"""Referral for symptoms: NICE NG12's criteria, US guidance where it goes further, and our limits on both."""

from collections.abc import Iterator
from datetime import timedelta

from cds_service.pathways.assessment import Advice
from cds_service.pathways.bowel import orders
from cds_service.pathways.colorectal_referral.eligibility import is_investigated, stool_result
from cds_service.pathways.colorectal_referral.options import NG12_FIT, BowelCase
from cds_service.pathways.colorectal_referral.rules.follow_up import awaiting_positive, is_late
from cds_service.pathways.rule import Rule
from mappers.clinical.bowel.record import ADULT
from mappers.colorectal_referral.findings import SYMPTOMS
from mappers.colorectal_referral.symptoms import ALARM_SIGNS, ANAEMIA_FROM_AGE, MASSES, ONE_WORK_UP
from mappers.dates import YEAR

_LABELS = {item.name: item.label.lower() for item in SYMPTOMS} | {"anaemia": "anaemia"}
_FIT_FIRST_EVERYWHERE = frozenset({"abdominal_pain", "anaemia"})
_OF_TREATMENT = ("abdominal_pain", "anaemia", "weight_loss")  # ours: any cancer or its treatment explains these
_IRON, _BLEEDING = "iron_deficiency_anaemia", "rectal_bleeding"
_CODED_AFTERWARDS = timedelta(days=92)  # ours: a symptom entered this soon after a colonoscopy was its reason
_NG12 = "NICE NG12 advises investigating this for colorectal cancer if unexplained, whatever a screening test said."
_USPSTF = "Symptoms need a diagnosis, whatever a screening test said: USPSTF (2021) screening is for people with none."
_AGA = "AGA (2020) advises upper and lower endoscopy for anaemia with a ferritin under 45 ng/mL."
_PLAIN = "Your symptoms or blood results usually have a harmless cause, but your bowel should be checked."

REFER = Rule(
    topic="bowelSymptoms",
    action="referral",
    urgency="warning",
    instruction="Refer for suspected colorectal cancer if unexplained",
    grounds="{symptoms}",
    reason=_USPSTF,
    plain=f"{_PLAIN} A specialist should see you soon.",
    because=("colonoscopy",),
    orders=(orders.SUSPECTED_CANCER["us"],),
    held_by=orders.ON_THE_WAY,
    quiet_days=30,
    firm=True,
    open_finding=True,
)
RECTAL_MASS = REFER.but(topic="bowelRectalMass", reason="It needs examining by a specialist, whatever a FIT shows.")
RAISED_FIT = REFER.but(
    topic="bowelSymptomsAndFit",
    instruction="Refer for suspected colorectal cancer",
    grounds="blood in a stool test, with {symptoms}",
    reason="Blood in the stool with symptoms needs colonoscopy soon.",
    because=("stool_result", "fit_level", "colonoscopy"),
)
IRON_DEFICIENCY = REFER.but(
    instruction="Refer for upper and lower endoscopy",
    reason=f"{_AGA} A negative stool test or a normal MCV does not change that.",
    plain="You are short of iron, which can come from slow bleeding in the stomach or bowel. Camera tests of both "
    "look for the cause.",
)
IRON_FIRST = IRON_DEFICIENCY.but(
    topic="bowelIronFirst",
    action="surveillance",
    urgency="info",
    instruction="Give iron first, or refer for endoscopy",
    grounds="{symptoms}, probably before the menopause",
    reason=f"{_AGA} Before the menopause, iron alone is a fair first choice. Refer if the anaemia does not respond.",
    plain="You are short of iron, and periods are the usual cause. Taking iron first is a fair choice. If it does not "
    "work, camera tests of the stomach and bowel look for another cause.",
    because=("heavy_periods", "periods_ended"),
    orders=(orders.SPECIALIST,),
    quiet_days=90,
)
EARLY_BLEEDING = REFER.but(
    topic="bowelBleeding",
    instruction="Refer for colonoscopy",
    grounds="{symptoms}, under age 50",
    reason="USMSTF (2017) advises investigating bleeding under 50, usually by colonoscopy.",
    orders=(orders.COLONOSCOPY,),
)
BLEEDING_UNDER_40 = EARLY_BLEEDING.but(
    instruction="Examine, and refer for sigmoidoscopy or colonoscopy",
    grounds="{symptoms}, under age 40",
    reason="USMSTF (2017) advises investigating bleeding under 50. Under 40, examine and do at least a sigmoidoscopy "
    "before putting it down to haemorrhoids (CRICO 2019).",
    orders=(orders.SPECIALIST,),
    held_by=(*orders.ON_THE_WAY, orders.EXAMINATION),
)
FIT_FIRST = REFER.but(
    topic="bowelSymptomsFit",
    instruction="Order a FIT, and refer at {threshold:g} µg/g or more, if unexplained",
    reason=f"{_USPSTF} Starting with a FIT is our rule for pain, or anaemia that is not known to be from lack of iron.",
    plain=f"{_PLAIN} The first step is a stool test that you do at home.",
    because=("stool_test", "colonoscopy"),
    orders=(orders.QUANTITATIVE_FIT,),
    held_by=(*orders.ON_THE_WAY, orders.STOOL_TEST),
)
SAFETY_NET = Rule(
    topic="bowelSafetyNet",
    action="surveillance",
    instruction="Review, and refer if it persists despite the low FIT",
    grounds="{symptoms}",
    reason="A low FIT makes colorectal cancer unlikely but does not exclude it. With anaemia, check the ferritin: "
    "under 45 ng/mL it needs endoscopy (AGA 2020).",
    plain="Your stool test found little or no blood. Come back if your symptoms continue, change or get worse.",
    because=("stool_result", "fit_level"),
    held_by=orders.ON_THE_WAY,
)
OLD_SIGN = REFER.but(
    topic="bowelOldSign",
    instruction="Review, and refer if it persists or was never explained",
    grounds="{symptoms}, with no bowel examination found since",
    reason="It was last recorded over three years ago, and nothing in the chart settles it. Ask about symptoms and "
    "check the blood count. This rule is ours.",
    plain="Some years ago you had a symptom or blood result that may not have been looked into. Please tell us if you "
    "have any bowel symptoms now.",
    because=("old_sign", "colonoscopy"),
    orders=(orders.SPECIALIST,),
    quiet_days=365,
)

_FAST_TRACK = (orders.SUSPECTED_CANCER["england"],)
REFER_ENGLAND = REFER.but(reason=_NG12, orders=_FAST_TRACK)
RECTAL_MASS_ENGLAND = RECTAL_MASS.but(reason="NICE NG12 advises referral with no need for a FIT.", orders=_FAST_TRACK)
RAISED_FIT_ENGLAND = RAISED_FIT.but(
    reason="{source} advises referral for symptoms with a FIT of {threshold:g} µg/g or more.", orders=_FAST_TRACK
)
FIT_FIRST_ENGLAND = FIT_FIRST.but(reason=f"{_NG12} A quantitative FIT is the first step.")
SAFETY_NET_ENGLAND = SAFETY_NET.but(
    reason="A low FIT makes colorectal cancer unlikely but does not exclude it. NICE NG12 advises a safety net, "
    "and referral without delay if concern is strong, as with an abdominal mass."
)


def advise(case: BowelCase) -> Iterator[Advice]:
    present = [name for name in _LABELS if _is_open(case, name)] if case.yes(*_LABELS) else []
    england = case.options.region == "england"
    if "rectal_mass" in present:
        yield _advice(RECTAL_MASS_ENGLAND if england else RECTAL_MASS, case, ["rectal_mass"])
    if not (names := _meeting_criteria(case, present)):
        yield from () if "rectal_mass" in present else _old_sign(case)
        return
    fit = _fit_since(case, names)
    if fit == "raised":
        yield _advice(RAISED_FIT_ENGLAND if england else RAISED_FIT, case, names)
    elif not england and not _FIT_FIRST_EVERYWHERE.issuperset(names):
        yield _advice(_in_the_us(case, names), case, names)
    elif case.yes("hereditary_syndrome"):  # the risk is too high for a FIT to settle
        yield _advice(REFER_ENGLAND if england else REFER, case, names)
    elif fit == "low":
        if not all(_is_old(case, name) for name in names):
            yield _advice(SAFETY_NET_ENGLAND if england else SAFETY_NET, case, names)
    elif "rectal_mass" not in present:
        yield _advice(FIT_FIRST_ENGLAND if england else FIT_FIRST, case, names)


def _old_sign(case: BowelCase) -> Iterator[Advice]:
    """Years with no further entry are not enough, but with them a negative stool test or any examination is."""
    name, found = case["old_sign"].value, case.day_of("old_sign")
    if not isinstance(name, str) or case[name].entered or awaiting_positive(case):
        return
    examined = case.since(found - YEAR, "colonoscopy", "ct_colonography", "sigmoidoscopy", "cancer_diagnosed")
    tested = case.since(found, "stool_blood_screen", "stool_dna_screen")
    if not (examined or tested or case.yes("inflammatory_bowel_disease", "total_colectomy", "too_frail")):
        yield OLD_SIGN.advice(case, found=found, symptoms=_LABELS[name] + case.on("old_sign"))


def _in_the_us(case: BowelCase, names: list[str]) -> Rule:
    age = case.bounds("current_age")[1]
    if names == [_IRON]:
        return IRON_FIRST if _has_periods(case) and not case.yes("hereditary_syndrome") else IRON_DEFICIENCY
    if names == [_BLEEDING] and age < 50:
        return BLEEDING_UNDER_40 if age < 40 else EARLY_BLEEDING
    return REFER.but(reason=f"{_USPSTF} {_AGA}") if _IRON in names else REFER


def _has_periods(case: BowelCase) -> bool:
    """The ages are ours."""
    until = 55 if case.yes("heavy_periods") else 50
    return case.yes("female") and not case.yes("periods_ended") and case.bounds("current_age")[1] < until


def _advice(rule: Rule, case: BowelCase, names: list[str]) -> Advice:
    threshold = case.options.symptomatic_fit_threshold
    source, found = "NICE NG12" if threshold == NG12_FIT else "This site", max(map(case.day_of, names))
    is_urgent = any(order.priority == "urgent" for order in rule.orders) and rule.action == "referral"
    if is_urgent and any(is_late(case, name) for name in names if name in ALARM_SIGNS):
        rule = rule.but(urgency="critical")
    return rule.advice(case, *names, found=found, symptoms=_listed(case, names), threshold=threshold, source=source)


def _is_old(case: BowelCase, name: str) -> bool:
    return case.as_of - case.day_of(name) > YEAR


def _is_open(case: BowelCase, name: str) -> bool:
    """Whether it is there, and has been neither investigated nor explained."""
    if not case.is_open(name, "cancer_diagnosed", lead=YEAR):
        return False
    if case.is_recent("cancer_treatment", months=3) and (name in _OF_TREATMENT or case.yes("colorectal_cancer")):
        return False
    if name in MASSES:  # an earlier clear examination does not explain a mass that can be felt
        return case.is_open(name, "colonoscopy", *(("ct_colonography",) if name == "abdominal_mass" else ()))
    if name in _FIT_FIRST_EVERYWHERE:
        return not _is_old(case, name) and not is_investigated(case, case.day_of(name))
    is_young = name == _BLEEDING and case.bounds("current_age")[1] < 40
    enough = ("colonoscopy", "ct_colonography", *(("sigmoidoscopy",) if is_young else ()))
    is_bleeding_alone = not case.yes(*(other for other in _LABELS if other != _BLEEDING))
    return case.is_open(name, *enough, lead=YEAR if is_bleeding_alone else _CODED_AFTERWARDS)


def _meeting_criteria(case: BowelCase, present: list[str]) -> list[str]:
    """An age that is not known exactly is taken at its oldest, so that nobody is missed."""
    age = case.bounds("current_age")[1]
    if not present or age < ADULT:
        return []
    met = {"abdominal_mass", "change_in_bowel_habit"}
    is_explained = _has_periods(case) and (age < 45 or case.yes("haemoglobin_recovered"))
    if not is_explained or case.yes("hereditary_syndrome") or _BLEEDING in present:
        met.add(_IRON)
    if age >= ANAEMIA_FROM_AGE and _IRON not in present:
        met.add("anaemia")
    trio = {_BLEEDING, "abdominal_pain", "weight_loss"}.intersection(present)
    if age >= 50 or (len(trio) > 1 and (age >= 40 or _BLEEDING in trio)):
        met |= trio
    if (case.options.region == "us" and not case.yes("inflammatory_bowel_disease")) or case.yes("hereditary_syndrome"):
        met.add(_BLEEDING)
    names = [name for name in present if name in met]
    return [] if names == ["abdominal_pain"] and not _pain_is_repeated(case) else names


def _pain_is_repeated(case: BowelCase) -> bool:
    """A clinician who enters the pain means it to count."""
    return case.yes("repeated_pain") or case["abdominal_pain"].entered is not None


def _fit_since(case: BowelCase, names: list[str]) -> str | None:
    """Whether a FIT that answers for these symptoms was raised or low."""
    if awaiting_positive(case):
        return "raised"
    test, days = case["stool_test"], [case[name].when for name in names]
    first = min((day.first for day in days if day), default=case.as_of - YEAR)
    if test.value != "FIT" or not test.when or test.when.first < first:
        return None
    least, most = case.bounds("fit_level")
    threshold = case.options.symptomatic_fit_threshold
    if least >= threshold:
        return "raised"
    if any(day and day.first > test.when.last + ONE_WORK_UP for day in days):
        return None
    if case["fit_level"].state == "known":
        return "low" if most <= threshold else None
    # The screening programme calls a test normal at many times this threshold.
    return "low" if stool_result(case) == "negative" and not case.yes("programme_result") else None


def _listed(case: BowelCase, names: list[str]) -> str:
    if len(names) == 1:
        return _LABELS[names[0]] + case.on(names[0])
    first, second = (_LABELS[name] for name in names[:2])
    return f"{first} and {second}" if len(names) == 2 else f"{first}, {second} and more"
