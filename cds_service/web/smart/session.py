"""One launch of the app, as its pages see it.

A launch ends at `{public_url}/app?s=…`, or at `{public_url}/app/{model id}?s=…` when a card's link named a model.

- A view calls `current_session(site)`, which also checks a POST for CSRF.
- Every link, form action and redirect carries `session.query`: `url_for("pages.model", id=id, **session.query)`.
- Every POST, by form or by script, is form-encoded and holds `session.fields`, as hidden inputs. A script must POST,
  and get its answer with no redirect: where cookies are refused, a GET works only as a navigation.
- A link to another site opens a new window.
"""

import hmac
import time
from dataclasses import replace
from typing import Any, Literal

import msgspec
from flask import request

from cds_service.ehr.http import Budget, FetchError
from cds_service.ehr.oauth import scopes_allow
from cds_service.presentation.resources import validated_json
from cds_service.store import launches
from cds_service.web.site import Site, Tenant
from cds_service.web.smart import browser
from cds_service.web.smart.grant import GRANT, POLL_SECONDS, WAIT_SECONDS, Grant, renew
from cds_service.web.smart.handle import HANDLE, Handle
from cds_service.web.smart.reading import read_chart
from cds_service.web.smart.vault import Content, Vault, derive
from mappers.reading.record import ChartError, Record

CSRF_FIELD = "csrf"
RENEW_EARLY_SECONDS = 20
_SNAPSHOT, _LAST_USED = "snapshot", "last used"
_NOTE_USE_SECONDS = 5  # so that a run of requests costs one write
_SAVED_SECONDS = 2 * 24 * 3600  # longer than any day of assessment

Writable = Literal["RiskAssessment", "ServiceRequest"]


class SessionExpiredError(launches.LaunchEndedError):
    """The launch has ended, or belongs to another browser."""


class SaveError(Exception):
    """The message is a sentence for the clinician."""


class Session:
    def __init__(self, site: Site, tenant: Tenant, handle: Handle, secret: str, grant: Grant) -> None:
        self.marker = launches.marker_for(tenant.base, grant.patient_id, handle.prefix(secret))
        self._site, self._grant, self._vault = site, grant, handle.vault(site, secret, self.marker)
        assert tenant.ehr.smart
        self.tenant, self.registration, self._standalone = tenant, tenant.ehr.smart, handle.standalone
        self.patient_id = grant.patient_id
        self.user_name = grant.user_name  # never empty
        self.user_reference = grant.user_reference  # such as "Practitioner/12"
        self.need_patient_banner = grant.need_patient_banner
        self.model = grant.model  # the one to open on
        self.query = {HANDLE: str(handle)}
        self.fields = {CSRF_FIELD: derive("form", secret, str(handle)).hex()}
        if not handle.in_cookie:
            self.fields[browser.SECRET_FIELD] = secret

    @property
    def is_clinician(self) -> bool:
        """Nobody else may save, order or enter a fact."""
        if self.user_reference:
            return self.user_reference.startswith("Practitioner")
        return self.registration.unidentified_is_clinician and not self._standalone

    @property
    def is_layperson(self) -> bool:
        """Whether the user is the patient or a relative. An unidentified user of a standalone launch may be."""
        return not self.is_clinician if self.user_reference else self._standalone

    def may_create(self, resource_type: Writable) -> bool:
        return self.is_clinician and scopes_allow(self._grant.scopes, "c", resource_type)

    def record(self) -> Record:
        """Reads the chart. Raises ChartError if the patient or the conditions cannot be read."""
        self._renew_if_due()
        record, token_refused = read_chart(self._site, self.tenant, self._grant)
        if token_refused and self._renew():
            record, token_refused = read_chart(self._site, self.tenant, self._grant)
        if isinstance(record, ChartError):
            raise SessionExpiredError() if token_refused else record
        record.require_usable()
        return record

    def save(self, resource: dict[str, Any]) -> None:
        """Create a RiskAssessment or ServiceRequest from `cds_service.presentation.resources`, once only.

        Returns once the EHR has it, whether from this call or an earlier one. Otherwise raises SaveError.
        """
        if not self.may_create(resource["resourceType"]):
            raise SaveError("The EHR has not allowed this app to save that.")
        self._renew_if_due()
        (sent, name), body = self._receipt(resource), validated_json(resource)
        expires = self._grant.expires if sent is self._vault else int(time.time()) + _SAVED_SECONDS
        if not sent.claim(name, "sending", expires):
            return _await(sent, name)
        try:
            self._create(resource["resourceType"], body)
        except FetchError as error:
            if error.status and error.status < 500:
                sent.take(name, str)
                raise SaveError(f"The EHR refused it, and nothing was saved: {error}.") from None
            sent.put(name, "unknown", expires)  # it may have arrived, so it is not sent again
            return _await(sent, name)
        sent.put(name, "saved", expires)
        return self.drop_snapshot()

    def snapshot(self, kind: type[Content]) -> Content | None:
        """What the pages have kept of the chart."""
        return self._vault.get(_SNAPSHOT, kind)

    def keep_snapshot(self, snapshot: object) -> None:
        self._vault.put(_SNAPSHOT, snapshot, self._grant.expires)

    def drop_snapshot(self) -> None:
        self._vault.take(_SNAPSHOT, object)

    def has_saved(self, resource: dict[str, Any]) -> bool:
        sent, name = self._receipt(resource)
        return sent.get(name, str) == "saved"

    def leave_message(self, message: str) -> str:
        """Returns a key with which one page can take it. So Back and Reload never repeat what a form once did."""
        key = browser.new_secret()[:8]
        self._vault.put(f"message {key}", message, self._grant.expires)
        return key

    def take_message(self, key: str) -> str | None:
        return self._vault.take(f"message {key}", str) if key else None

    def note_use(self) -> None:
        """Start the idle time again."""
        now = time.time()
        self._vault.put(_LAST_USED, now, min(int(now) + 60 * self.registration.idle_minutes, self._grant.expires))

    def close(self) -> None:
        """Delete the tokens, and what was kept of the chart."""
        with self._site.store.writing() as connection:
            launches.end(connection, self.marker)

    def _receipt(self, resource: dict[str, Any]) -> tuple[Vault, str]:
        """Where it is noted that this content was sent, and under what name.

        Other launches find an order as a draft in the chart. They cannot read a saved assessment, so they share a note.
        """
        content = {key: value for key, value in resource.items() if key not in ("performer", "reasonCode")}
        name = f"write {msgspec.json.encode(content, order='sorted').decode()}"
        if resource["resourceType"] != "RiskAssessment":
            return self._vault, name
        ehr = self.tenant.base
        return Vault(self._site.store, ehr, prefix=launches.prefix_for(ehr, self.patient_id), marker=self.marker), name

    def _create(self, resource_type: Writable, body: bytes, may_renew: bool = True) -> None:
        server = self.tenant.server
        assert server
        url = f"{server.base}/{resource_type}"
        headers = {"Content-Type": "application/fhir+json", "Accept": "application/fhir+json"}
        try:
            self.tenant.http.send("POST", url, Budget(WAIT_SECONDS, 8), self._grant.access_token, headers, body)
        except FetchError as error:
            if not (error.status == 401 and may_renew and self._renew()):
                raise
            self._create(resource_type, body, may_renew=False)

    def _renew(self) -> bool:
        renewed = renew(self._grant, self._vault, self.tenant)
        self._grant = renewed or self._grant
        return renewed is not None

    def _renew_if_due(self) -> None:
        left = self._grant.token_expires - time.time()
        if left < RENEW_EARLY_SECONDS and not self._renew() and left <= 0:
            raise SessionExpiredError()


def _await(sent: Vault, name: str) -> None:
    """Wait for the outcome of a save that another request began."""
    budget = Budget(WAIT_SECONDS, 0)
    while (state := sent.get(name, str)) == "sending" and budget.seconds:
        time.sleep(POLL_SECONDS)
    if state is None:
        raise SaveError("The EHR refused it, and nothing was saved.")
    if state != "saved":
        raise SaveError("The EHR did not confirm that it was saved. Look in the chart before you enter it there.")


def current_session(site: Site) -> Session:
    """Raises SessionExpiredError."""
    handle = Handle.parse(request.args.get(HANDLE, ""))
    if not (tenant := handle.tenant(site)):
        raise SessionExpiredError
    secret = handle.secret(site)
    vault = handle.vault(site, secret)
    if not (grant := vault.get(GRANT, Grant)):
        raise SessionExpiredError
    session = Session(site, tenant, handle, secret, grant)
    sent = request.form.get(CSRF_FIELD, "").encode()
    if request.method not in ("GET", "HEAD") and not hmac.compare_digest(sent, session.fields[CSRF_FIELD].encode()):
        raise SessionExpiredError
    if not (last_used := vault.get(_LAST_USED, float)):
        session.close()
        raise SessionExpiredError
    if time.time() - last_used > _NOTE_USE_SECONDS:
        session.note_use()
    return session


def open_session(site: Site, tenant: Tenant, state: Handle, secret: str, grant: Grant) -> Session:
    """`state` is the handle of the sign-in. The EHR has seen that, so the session gets a new one."""
    handle = replace(state, id=browser.new_secret()[:22])
    session = Session(site, tenant, handle, secret, grant)
    launches.put(site.store, session.marker, b"", grant.expires)
    handle.vault(site, secret, session.marker).put(GRANT, grant, grant.expires)
    session.note_use()
    return session
