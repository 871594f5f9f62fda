import json
import re
import time
from dataclasses import replace as changed
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from flask import redirect, request
from msgspec.structs import replace
from sqlalchemy import func, select

import cds_service
from cds_service.config.sandbox import sandbox_config
from cds_service.demo.search import prefetch
from cds_service.pathways.settings import Settings
from cds_service.store import schema, upkeep
from cds_service.web.app import create_app
from tests.cds_service.web.smart.launching import PATIENT, authorise, bare_app, come_back, query_of, signing_key
from tests.servers import Server, trickle_headers
from tests.sessions import fhir_server


@pytest.fixture
def client(site, auth):
    return bare_app(site).test_client()


@pytest.fixture
def launch(client, ehr):
    """Runs a whole EHR launch, and returns the callback's answer."""
    return lambda **answer: come_back(client, authorise(client, iss=ehr.base, launch="abc"), **answer)


def opened(client, callback):
    assert client.get(callback.location).status_code == 200
    return client.application.sessions[-1]


def with_ehrs(site, *ehrs):
    return bare_app(changed(site, config=replace(site.config, ehr=ehrs))).test_client()


def later(monkeypatch, seconds):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + seconds)


def test_an_ehr_launch_sends_all_that_the_spec_asks_for(client, ehr, auth):
    authorising = authorise(client, iss=ehr.base, launch="a b&c")
    asked = query_of(authorising.location)
    assert authorising.location.startswith(f"{ehr.base}/authorize?")
    assert {name: asked[name] for name in asked.keys() - {"state", "scope", "code_challenge"}} == {
        "response_type": "code",
        "client_id": "oncocds",
        "redirect_uri": "http://localhost/smart/callback",
        "aud": ehr.base,
        "launch": "a b&c",
        "code_challenge_method": "S256",
    }
    assert "launch" in asked["scope"].split() and "launch/patient" not in asked["scope"]
    assert len(asked["state"].rpartition(".")[2]) * 6 >= 122
    come_back(client, authorising)
    [(form, credentials)] = auth.token_requests
    assert create_s256_code_challenge(form.pop("code_verifier")) == asked["code_challenge"]
    assert credentials is None
    assert form == {"grant_type": "authorization_code", "code": "the-code"} | {
        name: asked[name] for name in ("client_id", "redirect_uri")
    }


def test_a_standalone_launch_asks_for_a_patient(client):
    asked = query_of(authorise(client).location)
    assert "launch" not in asked and "launch" not in asked["scope"].split()
    assert "launch/patient" in asked["scope"].split()


def test_a_standalone_launch_asks_which_ehr_if_there_are_several(site, auth):
    [first] = site.config.ehr
    client = with_ehrs(site, first, replace(first, name="second", fhir_base=f"{first.fhir_base}/second"))
    assert client.get("/smart/launch").text.count('href="?iss=') == 2


def test_discovery_keeps_the_path_of_the_base(site, ehr, auth):
    base = f"{ehr.base}/r4/tenant"
    client = with_ehrs(site, replace(site.config.ehr[0], fhir_base=base, other_addresses=(f"{ehr.base}/token",)))
    assert authorise(client, iss=base).location.startswith(f"{base}/authorize?")
    assert ehr.requests == ["GET /r4/tenant/.well-known/smart-configuration"]


@pytest.mark.parametrize(
    ("capabilities", "read", "search", "create"), [(["permission-v2"], "r", "rs", "c"), ([], "read", "read", "write")]
)
def test_scopes_name_each_type_in_the_servers_syntax(client, auth, capabilities, read, search, create):
    auth.configuration["capabilities"] = capabilities
    scopes = query_of(authorise(client).location)["scope"]
    wanted = {f"patient/Patient.{read}", f"patient/Condition.{search}", f"patient/RiskAssessment.{create}"}
    assert wanted | {"openid", "fhirUser"} <= set(scopes.split())
    assert "*" not in scopes and "user/" not in scopes and "_access" not in scopes


def test_scopes_leave_out_what_the_site_does_not_use(site, auth):
    [ehr] = site.config.ehr
    one_model = Settings({id: site.settings.setups[id] for id in ["second-thyroid-cancer"]})
    read_only = replace(ehr, profile="oracle", smart=replace(ehr.smart, create=()))
    scopes = query_of(authorise(with_ehrs(changed(site, settings=one_model), read_only)).location)["scope"]
    assert "Procedure.rs" in scopes
    assert not [word for word in ("MedicationStatement", "FamilyMemberHistory", ".c") if word in scopes]


def test_an_issuer_that_is_not_configured_is_never_called(client):
    with fhir_server([]) as stranger:
        assert authorise(client, iss=stranger.base, launch="abc").status_code == 403
        assert authorise(client, launch="abc").status_code == 403
        assert stranger.requests == []


@pytest.mark.parametrize("endpoint", ["authorization_endpoint", "token_endpoint", "jwks_uri"])
def test_an_endpoint_on_another_host_must_be_configured(site, client, auth, endpoint):
    with fhir_server([]) as other:
        auth.configuration[endpoint] = f"{other.base}/oauth"
        refused = authorise(client)
        assert refused.status_code == 502 and f"other_addresses: {other.base}/oauth" in refused.text
        assert authorise(with_ehrs(site, replace(site.config.ehr[0], other_addresses=(other.base,)))).status_code == 303
        assert other.requests == []


def test_a_broken_configuration_is_named(client, auth):
    del auth.configuration["token_endpoint"]
    assert "token_endpoint" in authorise(client).text


def test_state_works_once(client, auth):
    authorising = authorise(client)
    assert [come_back(client, authorising).status_code for _ in range(2)] == [303, 400]
    assert len(auth.token_requests) == 1


def test_state_expires(client, monkeypatch):
    authorising = authorise(client)
    later(monkeypatch, 601)
    answer = come_back(client, authorising)
    assert answer.status_code == 400 and "Sign in again" in answer.text


def test_state_and_handle_work_only_in_the_browser_that_began(client):
    authorising, other, fresh = authorise(client), client.application.test_client(), client.application.test_client()
    authorise(other)
    assert [come_back(browser, authorising).status_code for browser in (other, fresh)] == [400, 400]
    address = come_back(client, authorising).location
    assert [browser.get(address).status_code for browser in (other, fresh, client)] == [403, 403, 200]


def test_a_denial_is_plain_and_repeats_no_text_from_the_url(launch):
    denied, odd = launch(error="access_denied"), launch(error="Ring 555", error_description="Ring 555")
    assert denied.status_code == 403 and "Access was not granted" in denied.text
    assert odd.status_code == 502 and "555" not in odd.text


def test_a_code_from_another_issuer_is_not_redeemed(launch, auth):
    assert launch(code="the-code", iss=f"{auth.base}/other").status_code == 400
    assert auth.token_requests == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"patient": None}, "which patient"), ({"token_type": "mac"}, "bearer"), ({"access_token": 1}, "OAuth token")],
)
def test_an_unusable_token_is_named(launch, auth, change, cause):
    auth.token |= change
    assert cause in launch().text


@pytest.mark.parametrize(
    ("context", "path"),
    [
        (json.dumps({"model": "second-thyroid-cancer", "patient": "other"}), "/app/second-thyroid-cancer"),
        ({"model": "second-thyroid-cancer"}, "/app/second-thyroid-cancer"),
        (json.dumps({"model": "../smart/launch"}), "/app"),
        ("not JSON", "/app"),
        (None, "/app"),
    ],
)
def test_the_token_response_alone_gives_the_context(client, launch, auth, context, path):
    auth.token |= {"appContext": context, "need_patient_banner": False}
    callback = launch(code="the-code", patient="other", redirect_uri=auth.base, next=auth.base)
    assert urlsplit(callback.location)[1:3] == ("localhost", path)
    session = opened(client, callback)
    assert (session.patient_id, session.need_patient_banner) == (PATIENT, False)


def test_a_long_patient_id_is_kept_whole(client, launch, auth, ehr):
    auth.token["patient"] = id = "e" * 194
    ehr.resources[:] = json.loads(json.dumps(ehr.resources).replace(PATIENT, id))
    assert opened(client, launch()).record().person.reference == f"Patient/{id}"


@pytest.mark.parametrize("prefix", ["", "{base}/"])
def test_the_user_is_read_from_a_relative_or_absolute_fhir_user(client, launch, auth, ehr, prefix):
    ehr.resources.append({"resourceType": "Practitioner", "id": "7", "name": [{"given": ["A"], "family": "Tester"}]})
    auth.claims["fhirUser"] = prefix.format(base=ehr.base) + "Practitioner/7"
    session = opened(client, launch())
    assert (session.user_name, session.user_reference) == ("A Tester", "Practitioner/7")


@pytest.mark.parametrize(
    ("user", "from_ehr", "trusting", "clinician", "layperson"),
    [
        ("PractitionerRole/7", False, False, True, False),
        ("Patient/7/_history/2", True, True, False, True),
        ("Person/7", True, False, False, True),
        ("", True, False, False, False),
        (None, True, False, False, False),  # no id token
        (None, True, True, True, False),
        ("", False, True, False, True),
    ],
)
def test_who_counts_as_a_clinician(site, ehr, auth, user, from_ehr, trusting, clinician, layperson):
    auth.claims["fhirUser"] = user
    auth.token |= {"id_token": None} if user is None else {}
    [own] = site.config.ehr
    client = with_ehrs(site, replace(own, smart=replace(own.smart, unidentified_is_clinician=trusting)))
    session = opened(client, come_back(client, authorise(client, iss=ehr.base, launch="abc" if from_ehr else "")))
    assert (session.is_clinician, session.is_layperson) == (clinician, layperson)


def test_only_a_standalone_launch_offers_to_sign_in_again_and_it_always_names_its_patient(client, launch, auth):
    assert "Sign in again" not in launch(error="access_denied").text
    assert "Sign in again" in come_back(client, authorise(client), error="access_denied").text
    auth.token["need_patient_banner"] = False
    assert opened(client, come_back(client, authorise(client))).need_patient_banner


@pytest.mark.parametrize("mode", ["sandbox", "production"])
def test_the_sandbox_alone_takes_the_launchers_standalone_issuer(site, ehr, auth, mode):
    base, issuer = f"{ehr.base}/v/r4/fhir", f"{ehr.base}/v/r4/sim/WzIsIiIs-_/fhir"
    auth.configuration |= {"issuer": issuer, "jwks_uri": "/keys"}
    auth.configuration |= {"authorization_endpoint": "../auth/authorize", "token_endpoint": "../auth/token"}
    auth.claims["iss"] = issuer
    client = bare_app(changed(site, config=sandbox_config(site.config, base), mode=mode)).test_client()
    assert authorise(client, iss=issuer.replace("/r4/", "/r3/")).status_code == 403
    authorising = authorise(client, iss=issuer)
    if mode == "production":
        assert authorising.status_code == 403 and not ehr.requests
    else:
        assert authorising.location.startswith(f"{ehr.base}/v/r4/sim/WzIsIiIs-_/auth/authorize?")
        assert query_of(authorising.location)["aud"] == issuer
        assert "/app?s=" in come_back(client, authorising).location


def test_a_sandbox_and_launcher_on_this_machine_may_call_and_frame_the_service(site, ehr):
    config = sandbox_config(site.config, f"{ehr.base}/v/r4/fhir")
    client = create_app(changed(site, config=config, mode="sandbox")).test_client()
    for origin, allowed in (("http://localhost:8080", True), (ehr.base, True), ("http://localhost.example", False)):
        headers = client.get("/cds-services", headers={"Origin": origin}).headers
        assert (headers.get("Access-Control-Allow-Origin") == origin) == allowed
    assert {ehr.base, "http://localhost:*"} <= set(client.get("/").headers["Content-Security-Policy"].split())


def test_a_user_on_another_server_is_not_fetched(client, launch, auth):
    with fhir_server([]) as other:
        auth.claims["fhirUser"] = f"{other.base}/Practitioner/7"
        assert opened(client, launch()).user_name == "Practitioner/7"
        assert other.requests == []


def test_keys_are_found_through_the_issuer_where_discovery_lacks_them(client, launch, auth):
    del auth.configuration["issuer"], auth.configuration["jwks_uri"]
    assert opened(client, launch()).user_name == "u1"
    auth.key = signing_key("another")
    assert "id token could not be verified" in launch().text


@pytest.mark.parametrize("claims", [{"iss": "other"}, {"aud": "other"}, {"azp": "other"}, {"exp": 1}, {"sub": None}])
def test_a_wrong_id_token_ends_the_launch(launch, auth, claims):
    auth.claims |= claims
    assert "id token could not be verified" in launch().text


def test_an_unsigned_id_token_ends_the_launch(launch, auth):
    auth.token["id_token"] = "eyJhbGciOiJub25lIn0.e30."
    assert "id token could not be verified" in launch().text


def test_no_token_or_patient_reaches_a_header_the_store_or_the_log(client, launch, auth, tmp_path, caplog):
    caplog.set_level("DEBUG", "cds_service")
    auth.token["refresh_token"] = "refresh-1"
    callback = launch()
    page = client.get(callback.location)
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("store.sqlite*")).decode("latin-1")
    ours = " ".join(record.getMessage() for record in caplog.records if record.name.startswith("cds_service"))
    name = client.application.sessions[-1].record().person.name.split()[-1]
    assert name in page.text and "launches" in stored
    for secret in ("access-1", "refresh-1", PATIENT, name):
        assert secret not in f"{callback.headers}{page.headers}{stored}{ours}"
    assert "access-1" not in page.text and "refresh-1" not in page.text


def test_the_cookie_suits_a_cross_site_frame(client):
    attributes = set(client.get("/smart/launch").headers["Set-Cookie"].split("; ")[1:])
    assert attributes == {"Secure", "HttpOnly", "SameSite=None", "Partitioned", "Path=/"}


def test_a_session_ends_with_its_token_and_is_then_deleted(client, launch, site, monkeypatch):
    address = launch().location
    later(monkeypatch, 500)
    assert client.get(address).status_code == 200
    later(monkeypatch, 71)
    expired = client.get(address)
    assert expired.status_code == 403
    assert upkeep.prune(site.store, None)["launches"] == 3  # its marker, its grant, and when it was last used
    with site.store.engine.connect() as connection:
        assert connection.scalar(select(func.count()).select_from(schema.launches)) == 0


def test_an_idle_session_ends_and_use_keeps_it_open(client, launch, auth, monkeypatch):
    auth.token["expires_in"] = 3600
    address = launch().location
    for seconds, status in ((590, 200), (590, 200), (601, 403)):
        later(monkeypatch, seconds)
        assert client.get(address).status_code == status


def test_a_ticket_returns_only_to_this_service(client, auth):
    for path in (f"//{urlsplit(auth.base).netloc}/x", auth.base, "@127.0.0.1"):
        assert urlsplit(client.post("/smart/resume", data={"return_to": path}).location).netloc == "localhost"
    assert client.post("/smart/resume", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 400


def test_a_cards_link_opens_the_app_on_its_model(site, client, ehr, auth):
    call = {"hook": "patient-view", "hookInstance": "1", "context": {"patientId": PATIENT}}
    service = create_app(changed(site, mode="no-auth")).test_client()
    [card] = service.post("/cds-services/oncology", json=call | {"prefetch": prefetch(ehr.resources)}).json["cards"]
    [link] = card["links"]
    assert link["label"] and (link["type"], link["url"]) == ("smart", "http://localhost/smart/launch")
    auth.token["appContext"] = link["appContext"]
    assert "/app/second-thyroid-cancer?" in come_back(client, authorise(client, iss=ehr.base, launch="abc")).location


def test_no_script_uses_a_pop_up_or_web_storage():
    """PowerChart allows neither."""
    scripts = [file for part in ("smart", "pages") for file in Path(cds_service.__path__[0], "web", part).rglob("*.js")]
    assert len(scripts) > 1
    assert not [file for file in scripts if re.search(r"window\.open|sessionStorage|localStorage", file.read_text())]


def test_optional_scopes_that_are_refused_are_not_asked_for_again(client, launch):
    again = launch(error="invalid_scope")
    asked = query_of(again.location)
    assert asked["launch"] == "abc" and "patient/Observation.rs" in asked["scope"]
    assert not [kind for kind in ("Binary", "DocumentReference", "Encounter") if kind in asked["scope"]]
    assert "invalid_scope" in come_back(client, again, error="invalid_scope").text
    assert opened(client, come_back(client, launch(error="invalid_scope"))).patient_id == PATIENT


@pytest.mark.parametrize(("profile", "is_asked"), [("standard", True), ("oracle", True), ("epic", False)])
def test_binary_is_asked_for_except_at_epic(site, auth, profile, is_asked):
    scopes = query_of(authorise(with_ehrs(site, replace(site.config.ehr[0], profile=profile))).location)["scope"]
    assert "patient/DocumentReference.rs" in scopes and ("patient/Binary" in scopes) == is_asked


@pytest.mark.parametrize("slow", ["smart-configuration", "token", "keys"])
def test_a_server_that_trickles_its_headers_is_given_up_on(site, auth, ehr, monkeypatch, slow):
    monkeypatch.setattr("cds_service.web.smart.launch.WAIT_SECONDS", 1)
    with Server() as trickler:
        trickler.script("/", trickle_headers)
        client = with_ehrs(site, replace(site.config.ehr[0], other_addresses=(trickler.origin,)))
        ehr.intercept = lambda: redirect(trickler.origin) if request.path.endswith(slow) else auth.answer()
        if slow == "token":
            auth.configuration["token_endpoint"] = trickler.origin
        response = authorise(client, iss=ehr.base, launch="abc")
        response = response if slow == "smart-configuration" else come_back(client, response)
        assert response.status_code == 502 and "too slow" in response.text and trickler.seen
