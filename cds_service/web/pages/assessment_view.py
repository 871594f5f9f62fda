"""One model for the patient of one launch: all that its pages show, and all that they may do."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

import msgspec
from werkzeug.exceptions import Forbidden

from cds_service.pathways import PATHWAYS
from cds_service.pathways.assess import assess
from cds_service.pathways.assessment import Advice, Assessment, Estimate, Order, each_order_once
from cds_service.pathways.case import AnyCase
from cds_service.pathways.derivation import standing_entries
from cds_service.pathways.pathway import AnyPathway
from cds_service.presentation.resources import risk_assessment, service_request
from cds_service.web.pages.calculator import pathway_named
from cds_service.web.pages.handout import Handout, handout
from cds_service.web.pages.launch_context import SILENT, LaunchContext
from mappers.cached import cached_property
from mappers.covariates import ClinicianEntry, Covariate, Value


@dataclass(frozen=True)
class AssessmentView:
    launch: LaunchContext
    pathway: AnyPathway
    assessment: Assessment
    withheld: bool = False  # the estimate and its pictures

    @classmethod
    def of(cls, launch: LaunchContext, id: str) -> "AssessmentView":
        """An estimate that is kept off cards is for a clinician to bring up, and not for a patient to come upon."""
        pathway = pathway_named(id, launch.settings)
        if id in launch.silenced:
            raise Forbidden(SILENT)
        assessment = launch.snapshot.assessments[id]
        estimate = assessment.estimate
        if estimate and estimate.app_only and not launch.session.is_clinician:
            return cls(launch, pathway, msgspec.structs.replace(assessment, estimate=None, notes=()), withheld=True)
        return cls(launch, pathway, assessment)

    @cached_property
    def case(self) -> AnyCase:
        return self.pathway.case(
            self.assessment.inputs, self.launch.today, self.launch.settings.setups[self.pathway.id]
        )

    @property
    def plain_title(self) -> str:
        """A pathway's own title is in a clinician's words."""
        return f"Your {self.pathway.organ or 'health'} check"

    @property
    def model_inputs(self) -> list[str]:
        """With any more that this site's fit uses."""
        declared = (item.name for item in self.pathway.model.inputs)
        return [*declared, *self.pathway.fitted_on(self.case.setup.parameters.numbers)]

    @property
    def was_read(self) -> bool:
        """Whether the model got as far as the patient's facts."""
        return bool(self.assessment.inputs) and not self.case.yes("deceased")

    @property
    def can_vary(self) -> bool:
        hidden = self.withheld or self.launch.session.is_layperson
        settled = self.assessment.status not in ("incomplete", "not-applicable")
        return self.pathway.has_model and self.was_read and settled and not hidden

    @property
    def can_enter(self) -> bool:
        return self.launch.session.is_clinician and bool(self.entries or (self.was_read and self.pathway.enterable))

    @property
    def quoted(self) -> dict[str, Covariate]:
        """What was read from the text of reports, by name, whether or not something else outranks it."""
        inputs = self.assessment.inputs.items()
        pairs = ((name, each) for name, now in inputs for each in (now.contradicted, now.overruled, now))
        return {name: each for name, each in pairs if each and each.quote}

    @property
    def has_handout(self) -> bool:
        assessment = self.assessment
        return assessment.status != "incomplete" and bool(
            assessment.advice or assessment.in_hand or self.settled_estimate
        )

    @cached_property
    def handout(self) -> Handout:
        assessments = self.launch.snapshot.assessments
        return handout(
            self.assessment, [a for id, a in assessments.items() if PATHWAYS[id].organ == self.pathway.organ]
        )

    @property
    def settled_estimate(self) -> Estimate | None:
        """The estimate, if it is fit to leave the app: for the chart or the patient."""
        return self.assessment.shared_estimate if self.assessment.status == "assessed" else None

    @cached_property
    def entries(self) -> dict[str, ClinicianEntry]:
        return standing_entries(self.launch.entries, self.pathway.id, self.launch.today)

    def entry(self, name: str, value: Value | None, happened: date | None = None) -> ClinicianEntry:
        """A new entry by this user. With no value, it withdraws those before it."""
        session, now, today = self.launch.session, datetime.now(UTC), self.launch.today
        return ClinicianEntry(
            self.pathway.id, name, value, session.user_name, now, today, session.user_reference, happened
        )

    def assessment_with(self, entry: ClinicianEntry) -> Assessment:
        """What the assessment would be, if this were stored."""
        launch = self.launch
        return assess(launch.record, launch.settings, launch.today, [*launch.entries, entry], [self.pathway.id])[0]

    @property
    def risk_assessment(self) -> dict[str, Any] | None:
        """None where there is nothing to save, or the EHR does not allow it."""
        if not (self.settled_estimate and self.launch.session.may_create("RiskAssessment")):
            return None
        launch, parameters = self.launch, self.case.setup.parameters
        patient, performer = launch.person.reference, launch.session.user_reference
        return risk_assessment(self.assessment, parameters, patient, launch.today, performer)

    def service_request(self, advice: Advice, order: Order) -> dict[str, Any]:
        draft = service_request(order, advice, self.launch.person.reference, self.launch.session.tenant.ehr.orders)
        return draft | {"authoredOn": self.launch.today.isoformat()}

    def draft_of(self, order: Order) -> str | None:
        """The name of one that waits in the chart to be signed, whoever made it."""
        return self.launch.snapshot.drafts.get(order.concept)

    def orders_of(self, advice: Advice) -> list[Order]:
        return [order for order, owner in each_order_once(self.assessment.advice) if owner == advice]

    def link(self, endpoint: str, **values: Any) -> str:
        return self.launch.link(endpoint, id=self.pathway.id, **values)
