"""The name of a launch in URLs."""

from dataclasses import dataclass
from urllib.parse import urlencode

from cds_service.web.site import Site, Tenant
from cds_service.web.smart import browser
from cds_service.web.smart.vault import Vault, derive

HANDLE = "s"  # the query parameter


@dataclass(frozen=True)
class Handle:
    """Names a launch. It opens nothing without the browser's secret, and nothing if any part of it is changed."""

    ehr: str
    in_cookie: bool  # where that secret is
    standalone: bool
    id: str

    def __str__(self) -> str:
        return f"{self.ehr}.{'c' if self.in_cookie else 'w'}{'s' if self.standalone else ''}.{self.id}"

    @classmethod
    def parse(cls, text: str) -> "Handle":
        ehr, flags, id = ["", "", *text.rsplit(".", 2)][-3:]
        return cls(ehr, "w" not in flags, "s" in flags, id)

    def tenant(self, site: Site) -> Tenant | None:
        return next(
            (tenant for tenant in site.tenants.values() if tenant.ehr.name == self.ehr and tenant.ehr.smart), None
        )

    def secret(self, site: Site) -> str:
        return browser.cookie() or "" if self.in_cookie else browser.secret_without_cookie(site)

    def prefix(self, secret: str) -> str:
        """Starts the id of each row in its vault."""
        return derive("prefix", secret, str(self))[:16].hex()

    def vault(self, site: Site, secret: str, marker: str | None = None) -> Vault:
        return Vault(site.store, secret, str(self), prefix=self.prefix(secret), marker=marker)

    def sign_in_again(self, site: Site) -> str | None:
        """The URL of a new launch, for a standalone one only. Inside an EHR's chart it could open another patient."""
        if not (self.standalone and (tenant := self.tenant(site))):
            return None
        return f"{site.config.public_url}/smart/launch?{urlencode({'iss': tenant.ehr.fhir_base})}"
